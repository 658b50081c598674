#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use thresh_os::CancellationToken;
use thresh_os::{Child, ExitReason, RunLimits, capture_stream, create_command, private, run_command};

const LIMITS: RunLimits = RunLimits { timeout: Duration::from_secs(60), max_output_bytes: 1 << 20 };
/// Prints the id of an orphan that has its own session and ignores SIGTERM.
const ORPHAN_SCRIPT: &str = "trap '' TERM; (setsid sleep 300 & echo $!)";

fn create_shell_command(script: &str) -> Command {
    let mut shell = create_command("/bin/sh");
    shell.args(["-c", script]);
    shell
}

fn is_alive(pid: &str) -> bool {
    Path::new("/proc").join(pid.trim()).exists()
}

fn spawn_with_orphan(cancellation: &CancellationToken) -> (Child, String) {
    let (child, pipes) =
        Child::spawn(create_shell_command(&format!("{ORPHAN_SCRIPT}; sleep 300")), None, cancellation).unwrap();
    let pid = BufReader::new(pipes.stdout).lines().next().unwrap().unwrap();
    assert!(is_alive(&pid));
    (child, pid)
}

#[test]
fn run_command_writes_stdin_and_returns_both_streams_and_the_exit_code() {
    let input = vec![b'x'; 300_000];
    let output =
        run_command(create_shell_command("cat; echo oops >&2; exit 3"), &input, LIMITS, &CancellationToken::new())
            .unwrap();
    assert_eq!((output.exit_reason, output.stderr.to_string_lossy()), (ExitReason::Exited(3), "oops\n".into()));
    assert_eq!(output.stdout.bytes, input);
    assert_eq!(
        run_command(create_shell_command("kill -9 $$"), b"", LIMITS, &CancellationToken::new()).unwrap().exit_reason,
        ExitReason::Exited(137)
    );
}

#[test]
fn capture_stream_omits_the_middle_of_a_long_stream() {
    assert_eq!(capture_stream(&b"0123456789"[..], 4).to_string_lossy(), "01\n[6 bytes left out]\n89");
    assert_eq!(capture_stream(&b"0123"[..], 4).to_string_lossy(), "0123");
}

#[test]
fn the_spawn_error_names_a_missing_program() {
    let error = run_command(create_command("no-such-program"), b"", LIMITS, &CancellationToken::new()).unwrap_err();
    assert_eq!(error.to_string(), "cannot start no-such-program");
    assert_eq!(error.downcast_ref::<std::io::Error>().unwrap().kind(), ErrorKind::NotFound);
}

#[test]
fn the_tree_terminates_when_the_program_exits() {
    let output = run_command(create_shell_command(ORPHAN_SCRIPT), b"", LIMITS, &CancellationToken::new()).unwrap();
    assert!(output.is_success() && !is_alive(&output.stdout.to_string_lossy()));
}

#[test]
fn the_tree_terminates_on_timeout_and_its_output_is_returned() {
    let limits = RunLimits { timeout: Duration::from_secs(2), ..LIMITS };
    let output = run_command(
        create_shell_command(&format!("{ORPHAN_SCRIPT}; sleep 300")),
        b"",
        limits,
        &CancellationToken::new(),
    )
    .unwrap();
    assert_eq!(output.exit_reason, ExitReason::TimedOut);
    assert!(!is_alive(&output.stdout.to_string_lossy()));
}

#[test]
fn the_tree_terminates_on_cancellation_and_on_drop() {
    let cancellation = CancellationToken::new();
    let (cancelled, first) = spawn_with_orphan(&cancellation);
    let (dropped, second) = spawn_with_orphan(&CancellationToken::new());
    cancellation.cancel();
    assert_eq!(cancelled.wait(), ExitReason::Cancelled);
    assert!(!is_alive(&first) && is_alive(&second));
    drop(dropped);
    assert!(!is_alive(&second));
}

#[test]
fn the_tree_terminates_when_its_owner_is_killed() {
    if std::env::var_os("THRESH_TEST_IS_OWNER").is_some() {
        let (child, pid) = spawn_with_orphan(&CancellationToken::new());
        eprintln!("{pid}");
        child.wait();
        return;
    }
    let mut owner = Command::new(std::env::current_exe().unwrap());
    owner.args(["--nocapture", "the_tree_terminates_when_its_owner_is_killed"]).env("THRESH_TEST_IS_OWNER", "1");
    let mut owner = owner.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = BufReader::new(owner.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(is_alive(&pid));
    owner.kill().unwrap();
    owner.wait().unwrap();
    let kill_time = Instant::now();
    while is_alive(&pid) {
        assert!(kill_time.elapsed() < LIMITS.timeout, "{pid} outlived its owner");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn private_files_and_directories_have_owner_only_permissions() {
    let directory = tempfile::tempdir().unwrap();
    private::create_dir_all(directory.path().join("a/b")).unwrap();
    private::create_open_options().write(true).create(true).open(directory.path().join("a/b/c")).unwrap();
    let read_mode = |path| directory.path().join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["a", "a/b", "a/b/c"].map(read_mode), [0o700, 0o700, 0o600]);
}
