//! The compiler, the checker and the selector together, checked against the stock VM without proving.

mod carried;
mod checking;
mod discretion;
mod forgery;
mod guards;
mod guests;
mod harness;
mod mutation;
mod padding;
mod random;
mod representation;
mod selection;
mod shapes;
mod steps;

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;
