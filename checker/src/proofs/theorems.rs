//! The steps of reasoning that `integers` and `words` take on integers of any size.

use super::prove;

const P: &str = "2013265921";
const WORD: &str = "4294967296";

/// A name, the integers, what the checker establishes of them, and what it concludes. `k` and `m` are multiples.
const THEOREMS: [[&str; 4]; 18] = [
    ["no wrap", "x y k lo hi", "(= x (+ y (* k P))) (<= lo y hi) (< (- hi P) x (+ lo P))", "(= x y)"],
    [
        "a sign",
        "x flag size",
        "(<= 0 flag 1) (<= 0 (+ x (ite (= flag 1) size 0)) (- size 1))",
        "(= (= flag 1) (< x 0))",
    ],
    [
        "an unsigned number",
        "word x k",
        "(<= 0 word (- WORD 1)) (= x (+ word (* k WORD))) (<= (- WORD) x (- WORD 1))",
        "(= word (+ x (ite (< x 0) WORD 0)))",
    ],
    [
        "a signed number",
        "word x k",
        "(<= 0 word (- WORD 1)) (= x (+ word (* k WORD))) (<= (- WORD) (* 2 x) (- WORD 2))",
        "(= x (ite (< (* 2 word) WORD) word (- word WORD)))",
    ],
    [
        "a signed number from its top bit",
        "word rest low top",
        "(<= 0 rest 16777215) (<= 0 low 127) (<= 0 (+ low (* 128 top)) 255)
         (= word (+ rest (* 16777216 (+ low (* 128 top)))))",
        "(= (- word (* WORD top)) (ite (< (* 2 word) WORD) word (- word WORD)))",
    ],
    [
        "a lighter weight",
        "difference wraps weight",
        "(<= (- 1) wraps 1) (< (- weight) difference weight WORD)",
        "(= (< (+ difference (ite (= wraps 0) 0 (ite (= wraps 1) weight (- weight)))) 0) (< (+ difference (* wraps WORD)) 0))",
    ],
    [
        "a difference of words",
        "a b x k",
        "(<= 0 a (- WORD 1)) (<= 0 b (- WORD 1)) (= x (+ (- a b) (* k WORD))) (< (- P) x P)",
        "(= (= x 0) (= a b))",
    ],
    [
        "differences of bytes",
        "a b c d",
        "(<= (- 255) a 255) (<= (- 255) b 255) (<= (- 255) c 255) (<= (- 255) d 255)",
        "(= (= 0 (+ a (* 256 b) (* 65536 c) (* 16777216 d))) (= 0 a b c d) (= 0 (+ a (* 256 b)) (+ c (* 256 d))))",
    ],
    [
        "equal words set their flag",
        "flag whole inverse k",
        "(= whole 0) (= (+ (- flag 1) (* whole inverse)) (* k P))",
        "(= (mod flag P) 1)",
    ],
    [
        "bytes from a residue",
        "word bytes residue k m",
        "(<= 0 word (- WORD 1)) (<= 0 bytes (- WORD 1)) (= residue (+ word (* k WORD)) (+ bytes (* m WORD)))",
        "(= bytes word)",
    ],
    [
        "a pointer and its lane",
        "origin lane index x pointer k m",
        "(<= 0 origin (- WORD 1)) (<= 0 lane 3) (= x (+ (- origin lane) (* 4 index) (* m WORD)) (+ pointer (* k P)))
         (< (- 1073741823 P) x P) (<= 0 pointer 1073741823) (= (mod pointer 4) 0)",
        "(and (= lane (mod origin 4)) (= pointer (mod (+ (- origin lane) (* 4 index)) WORD)))",
    ],
    [
        "a next pc",
        "word x pc k m",
        "(<= 0 word (- WORD 1)) (= x (+ word (* m WORD)) (+ pc (* k P))) (< (- 1073741823 P) x P) (<= 0 pc 1073741823)",
        "(= pc word)",
    ],
    [
        "an earlier timestamp",
        "now previous age k",
        "(<= 0 now 536870911) (<= 0 previous 536870911) (<= 1 age 536870912) (= (- now previous) (+ age (* k P)))",
        "(< previous now)",
    ],
    [
        "a carry",
        "a b sum k",
        "(<= 0 a (- WORD 1)) (<= 0 b (- WORD 1)) (<= 0 sum (- WORD 1)) (= (+ a b) (+ sum (* k WORD)))",
        "(= k (ite (< sum a) 1 0))",
    ],
    [
        "a borrow",
        "a b difference k",
        "(<= 0 a (- WORD 1)) (<= 0 b (- WORD 1)) (<= 0 difference (- WORD 1)) (= (- a b) (- difference (* k WORD)))",
        "(= k (ite (< a b) 1 0))",
    ],
    [
        "a sum that cannot wrap",
        "word carries overflow most rest k",
        "(<= 0 word (- WORD 1)) (<= 0 carries) (<= 0 rest) (= (* WORD carries) overflow) (<= overflow most)
         (< (+ (div most WORD) rest) WORD) (= (+ carries rest) (+ word (* k WORD)))",
        "(= word (+ carries rest))",
    ],
    [
        "a number of a few bits",
        "part bits k",
        "(<= 0 part 65535) (<= 0 bits 65535) (= part (+ bits (* k P)))",
        "(= part bits)",
    ],
    [
        "a choice",
        "f g h i a b c d",
        "(<= 0 f 1) (<= 0 g 1) (<= 0 h 1) (<= 0 i 1) (= (+ f g h i) 1)",
        "(= (+ (* f a) (* g b) (* h c) (* i d)) (ite (= f 1) a (ite (= g 1) b (ite (= h 1) c d))))",
    ],
];

#[test]
fn every_theorem_holds() {
    THEOREMS.into_iter().try_for_each(|[name, integers, premises, claim]| {
        let declared: String = integers.split(' ').map(|integer| format!("(declare-const {integer} Int)")).collect();
        let constants = format!("(define-fun P () Int {P}) (define-fun WORD () Int {WORD})");
        prove(name, &format!("{constants} {declared} (assert (and {premises}))"), claim)
    });
}
