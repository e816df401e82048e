# Every target runs under a Rust that has the WebAssembly target, and gets one if need be.
RUST := tests/setup/with-rust
DEBUG := target/debug/creel
RELEASE := target/release/creel

.PHONY: build debug run test lint e2e bench fuzz portable dist references

build:
	$(RUST) cargo build --locked --release --package creel

# With the tests, so that the targets below share one build of the dependencies.
debug:
	$(RUST) cargo build --locked --workspace --all-targets

# The main job on the mock gateway: a read, a write, a denial and a redaction.
run:
	$(RUST) cargo build --locked --profile tour --package creel
	examples/tour target/tour/creel

test:
	$(RUST) cargo test --locked --workspace

# Writes docs/reference and the schema of creel.toml again. `make test` checks them.
references:
	UPDATE_EXPECT=1 $(RUST) cargo test --locked --workspace reference

lint:
	$(RUST) cargo fmt --all --check
	$(RUST) rustfmt --edition 2024 --check tests/bench/act-echo/src/lib.rs tests/fuzz/*.rs
	$(RUST) cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(RUST) cargo clippy --locked --package creel-plant --profile guest --target wasm32-unknown-unknown \
		--target-dir target/guests -- --deny warnings
	$(RUST) cargo clippy --locked --manifest-path tests/fuzz/Cargo.toml --target-dir target -- --deny warnings
	tests/e2e/lint
	tests/e2e/lint-templates

# Installs the real systems into target/tools, and starts them on loopback.
e2e: debug
	CREEL_BIN=$(DEBUG) $(RUST) tests/e2e/run

bench: build
	CREEL_BIN=$(RELEASE) $(RUST) tests/bench/run
	$(RUST) cargo run --quiet --locked --release --package creel-bench-redaction
	CREEL_SOAK=$(CURDIR)/$(RELEASE) $(RUST) cargo test --locked --workspace faults::soak -- --nocapture

# Each parser for a minute, or for FUZZ_SECONDS.
fuzz:
	$(RUST) tests/fuzz/run

# Type-checks for macOS, and runs the Windows build under Wine. It needs rustup.
portable:
	tests/portable/macos
	tests/portable/windows

# An archive, an .mcpb bundle and an npm tarball for this platform.
dist: build
	$(RUST) dist/pack $(RELEASE) target/dist
