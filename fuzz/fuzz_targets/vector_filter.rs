//! See [`resp_fuzz_targets::VECTOR_FILTER`].
#![cfg_attr(fuzzing, no_main)]

resp_fuzz_targets::entry_point!(resp_fuzz_targets::VECTOR_FILTER);
