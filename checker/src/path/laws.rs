//! The identities that each named rewrite may use, as text. z3 proves these very texts in the crate's tests.
//!
//! The variable `result` is the slot that the rewrite offers.

use std::sync::LazyLock;

use optiprof_chip::Rule;
use optiprof_program::AluOp::{self, *};

use super::terms::Head;

pub enum Pattern {
    Variable(String),
    Apply(Head, Vec<Pattern>),
}

impl Pattern {
    /// The most that a variable of this name stands for.
    pub fn greatest(name: &str) -> u32 {
        match name {
            "flag" => 1,
            _ if name.starts_with("byte") => 255,
            _ => u32::MAX,
        }
    }
}

/// `asked` equals `answer` wherever each of `given` is 1.
pub struct Law {
    pub rule: Rule,
    pub asked: Pattern,
    pub answer: Pattern,
    pub given: Vec<Pattern>,
}

pub static LAWS: LazyLock<Vec<Law>> = LazyLock::new(|| {
    let laws = texts().into_iter().map(|(rule, text)| {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let mut tokens = spaced.split_whitespace().filter(|token| !matches!(*token, "=" | "if"));
        let mut patterns = std::iter::from_fn(|| pattern(&mut tokens));
        let [asked, answer] = [(); 2].map(|()| patterns.next().expect("a law has two sides"));
        Law { rule, asked, answer, given: patterns.collect() }
    });
    laws.collect()
});

/// `None` at a closing bracket or at the end.
fn pattern<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Option<Pattern> {
    Some(match tokens.next().filter(|token| *token != ")")? {
        "(" => {
            let name = tokens.next()?;
            let head = heads().find(|&head| name_of(head) == name).expect("a law uses known operations");
            Pattern::Apply(head, std::iter::from_fn(|| pattern(tokens)).collect())
        }
        token => match token.parse::<i32>() {
            Ok(value) => Pattern::Apply(Head::Constant(value as u32), Vec::new()),
            Err(_) => Pattern::Variable(token.to_owned()),
        },
    })
}

/// Those that take operands.
pub fn heads() -> impl Iterator<Item = Head> {
    let ops = [Add, Sub, Xor, Or, And, Sll, Srl, Sra, Slt, Sltu, Equal, Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu];
    ops.map(Head::Alu).into_iter().chain([Head::Select, Head::Pick, Head::Pack]).chain((0..4).map(Head::Byte))
}

pub fn name_of(head: Head) -> String {
    match head {
        Head::Alu(op) => format!("{op:?}"),
        Head::Byte(index) => format!("Byte{index}"),
        other => format!("{other:?}"),
    }
}

fn texts() -> Vec<(Rule, String)> {
    let mut texts = Vec::new();
    // `OP` is each of the operations in turn.
    let mut law = |rule: Rule, operations: &[AluOp], text: &str| {
        let each = operations.iter().map(|&op| text.replace("OP", &name_of(Head::Alu(op))));
        texts.extend(each.chain(operations.is_empty().then(|| text.to_owned())).map(|text| (rule, text)));
    };
    law(Rule::Commute, &[Add, Xor, Or, And, Equal, Mul, Mulhu], "(OP a b) = (OP b a)");

    law(Rule::Identity, &[Add, Sub, Xor, Or, Sll, Srl, Sra], "(OP a 0) = a");
    law(Rule::Identity, &[And, Mul, Mulhu, Sltu], "(OP a 0) = 0");
    law(Rule::Identity, &[And, Or], "(OP a a) = a");
    law(Rule::Identity, &[Sub, Xor, Slt, Sltu], "(OP a a) = 0");
    law(Rule::Identity, &[], "(And a -1) = a");
    law(Rule::Identity, &[], "(Mul a 1) = a");
    law(Rule::Identity, &[], "(Equal a a) = 1");
    law(Rule::Identity, &[], "(Select 1 a b) = a");
    law(Rule::Identity, &[], "(Select 0 a b) = b");
    law(Rule::Identity, &[], "(Select c a a) = a");
    law(Rule::Identity, &[], "(Pick lane a a a a) = a");

    law(Rule::MergeOffsets, &[], "(Sub a x) = (Add a (Sub 0 x))");
    law(Rule::MergeOffsets, &[], "(Add (Add a x) y) = (Add a (Add x y))");
    law(Rule::MergeOffsets, &[], "(Equal (Add a x) y) = (Equal a (Sub y x))");
    for (sum, offset) in [("(Add a x) b", "x"), ("a (Add b y)", "y"), ("(Add a x) (Add b y)", "(Add x y)")] {
        law(Rule::Regroup, &[], &format!("(Add {sum}) = (Add (Add a b) {offset})"));
        law(Rule::Regroup, &[], &format!("(Add (Add {sum}) z) = (Add (Add a b) (Add {offset} z))"));
    }

    law(Rule::SimplifyTest, &[Xor, Sub], "(Equal (OP a b) 0) = (Equal a b)");
    law(Rule::SimplifyTest, &[], "(Equal flag 1) = flag");
    law(Rule::SimplifyTest, &[], "(Equal flag 0) = (Xor flag 1)");
    law(Rule::SimplifyTest, &[], "(Sltu a 1) = (Equal a 0)");
    law(Rule::SimplifyTest, &[], "(Sltu 0 a) = (Xor (Equal a 0) 1)");

    law(Rule::Repack, &[], "(Pack (Byte0 a) (Byte1 a) (Byte2 a) (Byte3 a)) = a");
    for index in 0..4 {
        law(Rule::Repack, &[], &format!("(Byte{index} (Pack byte0 byte1 byte2 byte3)) = byte{index}"));
    }
    for nested in 1..16 {
        let option = |lane: u32| match nested >> lane & 1 {
            0 => format!("o{lane}{lane}"),
            _ => format!("(Pick lane o{lane}0 o{lane}1 o{lane}2 o{lane}3)"),
        };
        let options = [0, 1, 2, 3].map(option).join(" ");
        law(Rule::NestedPick, &[], &format!("(Pick lane {options}) = (Pick lane o00 o11 o22 o33)"));
    }

    let steps = [("a", "b", "(Sub a b)"), ("(Add a x)", "a", "x"), ("a", "(Add a y)", "(Sub 0 y)")];
    for (yes, no, step) in steps.into_iter().chain([("(Add a x)", "(Add a y)", "(Sub x y)")]) {
        law(Rule::LinearSelect, &[], &format!("(Select flag {yes} {no}) = (Add {no} (Mul flag {step}))"));
    }
    law(Rule::MinMax, &[Slt, Sltu], "(Select (OP a b) a b) = (Select (OP b a) b a)");
    law(Rule::MinMax, &[Slt, Sltu], "(Select (OP a b) b a) = (Select (OP b a) a b)");

    for (inner, outer) in [("b", "flag"), ("flag", "b")] {
        for part in [format!("(Add a {inner})"), format!("(Add {inner} a)")] {
            for sum in [format!("(Add {part} {outer})"), format!("(Add {outer} {part})")] {
                let text =
                    format!("(Sltu {sum} a) = (Add (Sltu {part} a) (Sltu {sum} {part})) if (Xor (Equal a {sum}) 1)");
                law(Rule::SplitCarry, &[], &text);
            }
        }
    }

    law(Rule::Expand, &[Sll, Srl, Sra], "(OP a b) = (OP a (And b 31))");
    expansions().iter().for_each(|text| law(Rule::Expand, &[], text));
    let given = "(Equal (Mulhu result b) 0) (Xor (Sltu a (Mul result b)) 1) (Sltu (Sub a (Mul result b)) b)";
    law(Rule::Divide, &[], &format!("(Divu a b) = result if {given}"));
    texts
}

fn expansions() -> [String; 8] {
    let power_of_two = |amount: &str| {
        let (mut power, mut rest) = ("1".to_owned(), format!("(Byte0 {amount})"));
        for shift in [1, 2, 4, 8, 16] {
            power = format!("(Select (And {rest} 1) (Sll {power} {shift}) {power})");
            rest = format!("(Srl {rest} 1)");
        }
        power
    };
    let power = power_of_two("(Xor b -1)");
    let shifted_right = |word: &str| format!("(Add (Sll (Mulhu {word} {power}) 1) (Srl (Mul {word} {power}) 31))");
    let negated_if = |flag: &str, word: &str| format!("(Select {flag} (Sub 0 {word}) {word})");
    let (size_a, size_b) = (negated_if("(Srl a 31)", "a"), negated_if("(Srl b 31)", "b"));
    let (quotient, remainder) = (format!("(Divu {size_a} {size_b})"), format!("(Remu {size_a} {size_b})"));
    let mixed_high = "(Sub (Mulhu a b) (Select (Srl a 31) b 0))";
    [
        format!("(Sll a b) = (Mul a {})", power_of_two("b")),
        format!("(Srl a b) = {}", shifted_right("a")),
        format!("(Sra a b) = (Xor {} (Sra a 31))", shifted_right("(Xor a (Sra a 31))")),
        format!("(Mulhsu a b) = {mixed_high}"),
        format!("(Mulh a b) = (Sub {mixed_high} (Select (Srl b 31) a 0))"),
        "(Remu a b) = (Sub a (Mul (Divu a b) b))".to_owned(),
        format!("(Rem a b) = {}", negated_if("(Srl a 31)", &remainder)),
        format!("(Div a b) = {} if (Sltu {remainder} {size_b})", negated_if("(Xor (Srl a 31) (Srl b 31))", &quotient)),
    ]
}
