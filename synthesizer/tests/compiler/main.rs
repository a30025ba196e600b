//! The compiler and the selector together, checked against the stock VM without proving.

mod discretion;
mod forgery;
mod guards;
mod harness;
mod random;
mod selection;
