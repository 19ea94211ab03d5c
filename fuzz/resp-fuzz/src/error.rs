/// Why a run could not take place. What a run finds is a [`Finding`](crate::Finding) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A server's URL is not one that can be used.
    #[error("bad server URL: {reason}")]
    #[non_exhaustive]
    Url {
        /// What is wrong with it.
        reason: String,
    },
    /// A server cannot be reached, or refuses what a run starts with.
    #[error("cannot use {server}: {reason}")]
    #[non_exhaustive]
    Server {
        /// Its address.
        server: String,
        /// What went wrong.
        reason: String,
    },
    /// A server holds data, which the run would delete or put at risk.
    #[error("{server} holds data, which this run puts at risk (--flush goes on anyway)")]
    #[non_exhaustive]
    HoldsData {
        /// Its address.
        server: String,
    },
    /// The options name something that is not there, or leave nothing to do.
    #[error("{reason}")]
    #[non_exhaustive]
    Options {
        /// What is wrong with them.
        reason: String,
    },
    /// A list of accepted findings cannot be read.
    #[error("line {line} of the accepted findings: {reason}")]
    #[non_exhaustive]
    Accepted {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// A transcript cannot be read.
    #[error("line {line} of the transcript: {reason}")]
    #[non_exhaustive]
    Transcript {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        reason: String,
    },
}
