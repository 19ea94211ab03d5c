//! See [`resp_fuzz_targets::APPEND_ONLY`].
#![cfg_attr(fuzzing, no_main)]

resp_fuzz_targets::entry_point!(resp_fuzz_targets::APPEND_ONLY);
