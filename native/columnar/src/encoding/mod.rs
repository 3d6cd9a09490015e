//! Codecs for the values of one vector. Their output is part of the stored chunk format.

pub(crate) mod floats;
pub(crate) mod fsst;
pub(crate) mod integers;
