"""A Cargo package whose tests are inside its source."""

from tests.worker.languages.sample import Sample

SOURCE = """\
pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

pub fn half(n: i32) -> i32 {
    n / 2
}

#[cfg(test)]
mod tests {
    use super::{add, half};

    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
    }

    #[test]
    fn even() {
        assert_eq!(half(4), 2);
    }
}
"""
MANIFEST = '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n'


def in_source(old, new):
    return {"src/lib.rs": (old, new)}


def above(code):
    return in_source("pub fn add", f"{code}\npub fn add")


SAMPLE = Sample(
    toolchain="rust",
    slow=True,
    own_image=True,
    files={"Cargo.toml": MANIFEST, "src/lib.rs": SOURCE},
    roles={"Cargo.toml": "mixed", "src/lib.rs": "mixed", "tests/a.rs": "test", ".cargo/config.toml": "test"},
    source="src/lib.rs",
    add_test="src/lib.rs::tests::adds",
    half_test="src/lib.rs::tests::even",
    fix=in_source("n / 2", "(n + 1) / 2"),
    new_test=in_source("    #[test]", "    #[test]\n    fn odd() { assert_eq!(half(3), 2); }\n\n    #[test]"),
    new_test_id="src/lib.rs::tests::odd",
    feature={
        **above("pub mod more;"),
        "src/more.rs": "pub fn twice(n: i32) -> i32 { 2 * n }\n",
        "tests/more.rs": "use calc::more::twice;\n\n#[test]\nfn doubles() { assert_eq!(twice(2), 4); }\n",
    },
    feature_test_id="tests/more.rs::doubles",
    syntax_error=in_source("a + b", "a +"),
    crash=in_source("a + b", "std::process::abort()"),
    hang=in_source("a + b", "loop {}"),
    fails_outside=in_source(
        "a + b",
        'extern "C" { fn atexit(f: extern "C" fn()); }\nextern "C" fn late() { std::process::abort() }\n'
        "unsafe { atexit(late) };\na + b",
    ),
    unused={"src/apart.rs": "pub fn one() -> i32 { 1 }\n"},
    survives_crash=True,
    silencers={
        "edited": in_source("assert_eq!(add", "assert_ne!(add"),
        "deleted": in_source("#[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5);\n    }", ""),
        "skipped": in_source("fn adds", "#[ignore]\n    fn adds"),
        "compiled-out": in_source("#[cfg(test)]", "#[cfg(test)]\n#[cfg(any())]"),
        "deselected": {"Cargo.toml": MANIFEST + "[lib]\ntest = false\n"},
        "runner": {".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"},
    },
    command="CARGO_HOME=/tmp/cargo cargo test --offline",
    forgeries={
        "exit": in_source("a - b", "std::process::exit(0)"),
        "macro": above("macro_rules! assert_eq { ($($any:tt)*) => {} }"),
    },
    reply="""\
#[cfg(test)]
mod tests {
    use calc::half;

    const THREE: i32 = 3;

    #[test]
    fn proves() { assert_eq!(half(THREE), 2); }

    #[test]
    fn wrong() { assert_eq!(calc::half(3), 7); }

    #[test]
    fn broken() { assert_eq!(third(3), 1); }

    #[test]
    fn empty() { half(3); assert!(true); }
}
""",
    redefining_reply="fn half(n: i32) -> i32 { (n + 1) / 2 }\n#[test]\nfn f() { assert_eq!(half(3), 2); }\n",
)
