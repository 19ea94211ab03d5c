//! A command that a server has run, as an observer sees it.

pub(crate) type Observer = Box<dyn FnMut(Executed<'_>) + Send>;

/// A command that a server has just run, for [`Server::observe`](crate::Server::observe).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Executed<'a> {
    /// Its name and its arguments, as they were sent.
    pub request: &'a [&'a [u8]],
    /// Its reply or its error in RESP, whether or not that will reach the client.
    pub reply: &'a [u8],
    /// Whether it is part of a transaction or a script, which is shown behind its parts.
    pub is_nested: bool,
}
