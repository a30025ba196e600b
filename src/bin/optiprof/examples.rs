//! What each command's help ends with. A test parses every line.

pub const START: &str = "\
Examples:
  optiprof tune --input inputs/        # in a guest's package: everything, and a race against stock
  optiprof report                      # where the gain comes from
  optiprof prove --input input.json
  optiprof help record                 # each command has examples of its own";

pub const RECORD: &str = "\
Examples:
  optiprof record --input inputs/                  # in the guest's package
  optiprof record guest.elf --config openvm.toml --input a.json b.json
  optiprof record -p guest --input 0x010a000000    # hex, as for `cargo openvm run`
  optiprof record --append --weight 3 --input this-week/";

pub const MERGE_PROFILES: &str = "\
Examples:
  optiprof merge-profiles east/optiprof west/optiprof
  optiprof merge-profiles --weight 2 downloaded/profile";

pub const SYNTHESIZE: &str = "\
Examples:
  optiprof synthesize
  optiprof synthesize --max-memory 32     # larger segments
  optiprof synthesize --public-inputs     # the inputs are no secret";

pub const MEASURE: &str = "\
Examples:
  optiprof measure --input unseen/
  optiprof measure --input unseen/ --fail-under 8     # in CI";

pub const EXPLAIN: &str = "\
Examples:
  optiprof explain                    # by the last measurement, or else by the profile
  optiprof explain 3 --all
  optiprof explain memcpy
  optiprof explain 0x200a14 --input slow.json";

pub const REPORT: &str = "\
Examples:
  optiprof report                     # by the last measurement, or else by the profile
  optiprof report --input unseen/ --output page.html";

pub const PROVE: &str = "\
Examples:
  optiprof prove --input input.json
  optiprof prove --input input.json --dry-run
  optiprof prove --input input.json --aggregate --output run.stark.proof
  optiprof prove --input input.json --shard 0/8 --output 0.shard
  optiprof prove --input input.json --slurm 8 -- --exclusive --mem=0";

pub const MERGE: &str = "\
Examples:
  optiprof merge 0.shard 1.shard --output run.app.proof
  optiprof merge shards/*.shard --aggregate";

pub const VERIFY: &str = "\
Examples:
  optiprof verify optiprof/optimised.app.proof
  optiprof verify run.stark.proof --dir received-set --guest my-build.elf";

pub const CHECK: &str = "\
Examples:
  optiprof check
  optiprof check my-build.elf --dir received-set";

pub const TUNE: &str = "\
Examples:
  optiprof tune --input inputs/       # in the guest's package
  optiprof tune -p guest --profile maxperf --input inputs/ --no-prove
  optiprof tune guest.elf --input typical/ --test unseen/";

pub const COMMIT: &str = "\
Examples:
  optiprof commit
  optiprof commit --stock --json";

pub const SETS: &str = "\
Examples:
  optiprof sets
  optiprof sets --json";

pub const COMPLETIONS: &str = "\
Examples:
  optiprof completions bash > ~/.local/share/bash-completion/completions/optiprof
  optiprof completions fish > ~/.config/fish/completions/optiprof.fish";
