#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    drainit::fuzzing::ready_request(input);
});
