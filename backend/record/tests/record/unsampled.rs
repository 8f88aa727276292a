//! Where tracing is denied, as a container's seccomp profile may deny it.

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, TargetArch};
use thunkscope_formats::{BuildKind, Samples};

use crate::support::*;

/// For this thread, and for every thread and process that it starts.
fn deny_tracing() {
    let denied = [libc::SYS_ptrace, libc::SYS_perf_event_open].map(|call| (call, Vec::new()));
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(denied.into(), SeccompAction::Allow, refusal, TargetArch::x86_64).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}

#[test]
fn the_runtime_still_gives_totals_and_a_heap_profile() {
    isolated(|| {
        deny_tracing();
        write("Main.hs", COUNTING);
        let run = record_finished(&options("Main.hs"));

        assert_eq!(read("executions"), "xx");
        assert_eq!(run.kinds(), [BuildKind::Ordinary, default_profiled_kind()]);
        assert_eq!(run.recording.notices.len(), 1);
        run.assert_noticed("not sampled");
        assert!(!run.has(Samples::FILE_NAME));
        assert!(run.allocated() > 1_000_000);

        let census = if ghc_is_at_least(9, 2) {
            " -hi -i0.1 "
        } else {
            " -hT -i0.1 "
        };
        let command = run.first_command();
        assert!(command.contains(census), "{command}");
        assert!(run.has("ordinary.hp"));
    });
}
