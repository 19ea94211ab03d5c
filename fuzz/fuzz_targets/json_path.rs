//! See [`resp_fuzz_targets::JSON_PATH`].
#![cfg_attr(fuzzing, no_main)]

resp_fuzz_targets::entry_point!(resp_fuzz_targets::JSON_PATH);
