//! The bench's own logic, with scripts in the place of provers.

mod all;
mod corpus;
mod harness;
mod page;
mod pantheon;
