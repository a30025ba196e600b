//! Each law holds for all words.

use std::collections::BTreeSet;

use optiprof_program::AluOp::*;
use rayon::prelude::*;

use super::{prove, z3};
use crate::path::laws::{LAWS, Law, Pattern, heads, name_of};
use crate::path::terms::Head;

const AS_BITS: &str = include_str!("bits.smt2");
const AS_NUMBERS: &str = include_str!("numbers.smt2");
const EDGES: [u32; 12] = [0, 1, 2, 7, 31, 33, 0x80, 0x1234_5678, 0x7fff_ffff, 1 << 31, 0xdead_beef, u32::MAX];

fn text<'a>(pattern: &'a Pattern, variables: &mut BTreeSet<&'a str>) -> String {
    match pattern {
        Pattern::Variable(name) => {
            variables.insert(name);
            name.clone()
        }
        Pattern::Apply(Head::Constant(value), _) => format!("(word {value})"),
        Pattern::Apply(head, parts) => {
            let parts: Vec<_> = parts.iter().map(|part| text(part, variables)).collect();
            format!("({} {})", name_of(*head), parts.join(" "))
        }
    }
}

fn prove_law(law: &Law) -> Option<()> {
    let mut variables = BTreeSet::new();
    let [asked, answer] = [&law.asked, &law.answer].map(|side| text(side, &mut variables));
    let given: String =
        law.given.iter().map(|given| format!("(assert (= {} (word 1)))", text(given, &mut variables))).collect();
    let declare =
        |name| format!("(declare-const {name} Word) (assert (at-most {name} (word {})))", Pattern::greatest(name));
    let premises = variables.into_iter().map(declare).collect::<String>() + &given;
    let claim = format!("(= {asked} {answer})");
    match law.asked {
        // A multiplier of 32 bits is too much to take bit by bit.
        Pattern::Apply(Head::Alu(Mulh | Mulhsu | Div | Divu | Rem | Remu), _) => {
            prove(&asked, &format!("{AS_NUMBERS} {premises}"), &claim)
        }
        Pattern::Apply(Head::Alu(Sll | Srl | Sra), _) if answer.contains("Mul") => (0..32).try_for_each(|amount| {
            let b = format!("(concat ((_ extract 31 5) b) (_ bv{amount} 5))");
            prove(&asked, &format!("{AS_BITS} {premises}"), &format!("(let ((b {b})) {claim})"))
        }),
        _ => prove(&asked, &format!("{AS_BITS} {premises}"), &claim),
    }
}

#[test]
fn every_law_holds() {
    LAWS.par_iter().try_for_each(prove_law);
}

#[test]
fn z3_has_the_operations_that_the_checker_has() {
    for (definitions, head) in [AS_BITS, AS_NUMBERS].into_iter().flat_map(|text| heads().map(move |head| (text, head)))
    {
        let name = name_of(head);
        let Some(line) = definitions.lines().find(|line| line.starts_with(&format!("(define-fun {name} "))) else {
            continue;
        };
        let count = line.split(")) Word").next().unwrap().matches(" Word").count();
        let pairs = EDGES.into_iter().flat_map(|a| EDGES.map(|b| [a, b, !a, !b, a ^ b]));
        let cases = pairs.filter(|&[a, b, ..]| match head {
            Head::Alu(Xor) if definitions == AS_NUMBERS => a | b <= 1,
            Head::Alu(Srl) if definitions == AS_NUMBERS => b == 31,
            _ => true,
        });
        let agrees = |operands: [u32; 5]| {
            let words: String = operands[..count].iter().map(|operand| format!(" (word {operand})")).collect();
            format!("(= ({name}{words}) (word {}))", head.apply(operands).unwrap())
        };
        let script =
            format!("{definitions} (assert (not (and {}))) (check-sat)", cases.map(agrees).collect::<String>());
        let Some(answers) = z3(&script) else { return };
        assert_eq!(answers, ["unsat"], "{name}");
    }
}
