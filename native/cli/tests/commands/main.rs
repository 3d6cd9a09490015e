//! End-to-end tests of the `nearside` executable.

mod advice;
mod directories;
mod invalidations;
mod manual;
mod placement;
mod process;
mod rules;
