//! The library that `io.nearside.bridge` loads. It converts the arguments and results of JNI calls, and
//! `nearside_engine` implements the operations.
//!
//! All class loaders of a JVM map the same library, so its statics are global to the JVM. It retains no
//! reference to a Java class or object after a call returns.

mod allocator;
mod array;
mod errors;
mod evaluator;
mod exports;
mod handles;
mod leaf_arrays;
mod log;
mod messages;
mod source;
