//! The selector: runs a guest on fused chips where their guards hold, and on the stock chips elsewhere.

mod ages;
mod carrier;
mod census;
mod code;
mod cursor;
mod ends;
mod fare;
mod forecast;
mod guard;
mod hashing;
mod layout;
mod ledger;
mod meter;
mod padding;
mod paths;
pub mod plan;
mod routes;
mod scout;
mod segment;
mod selector;
mod stock;
mod tiling;
mod touched;
mod writer;

pub use census::Census;
pub use fare::{Fare, Tolls};
pub use guard::Guard;
use hashing::Hashes;
pub use layout::{AirSize, Layout, Limits};
pub use ledger::{Audit, Entry, Ledger, OnMiss};
pub use segment::{Segment, Segmenter};
pub use selector::{Selector, Tally};
pub use tiling::{Tile, Tiling};
pub use touched::{Touched, Tree};
