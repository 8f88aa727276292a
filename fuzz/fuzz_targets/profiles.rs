//! Every reader of the runtime's files, whatever the input looks like.
#![no_main]

use thunkscope_formats as formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = formats::read_hp(data);
    let _ = formats::read_prof_text(data);
    let _ = formats::read_prof_json(data);
    let _ = formats::read_eventlog(formats::WithoutEnvironment::new(data));
    let text = String::from_utf8_lossy(data);
    let _ = formats::read_ticky(&text);
    let _ = formats::read_rts_summary(&text);
});
