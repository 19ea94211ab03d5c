//! HyperLogLogs, which estimate the number of different elements within about 1%, in 12 KB.

use crate::declare::Key;
use crate::{Arg, Args, commands};

commands! {
    /// Notes elements, and says whether that may have changed the estimate.
    write fn pfadd(key: impl Arg, elements: impl Args) -> bool { "PFADD", Key(key), elements }

    /// Estimates the number of different elements in all of the keys together.
    read fn pfcount(keys: impl Args) -> u64 { "PFCOUNT", Key(keys) }

    /// Notes in the destination all that the other keys have noted.
    write fn pfmerge(destination: impl Arg, keys: impl Args) -> () {
        "PFMERGE", Key((destination, keys))
    }
}
