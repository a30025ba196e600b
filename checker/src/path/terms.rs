//! Words as terms, in classes that are equal on every row. Equal operands give equal results, and constants fold.

use std::collections::HashMap;

use optiprof_chip::Slot;
use optiprof_program::AluOp;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Constant(u32),
    /// A value that the row decides.
    Free(Slot),
    Alu(AluOp),
    Select,
    Pick,
    Pack,
    Byte(u32),
}

/// Operands that the head does not take are the constant 0.
type Node = (Head, [Term; 5]);

impl Head {
    pub fn apply(self, operands: [u32; 5]) -> Option<u32> {
        let [a, b, c, d, _] = operands;
        Some(match self {
            Self::Constant(value) => value,
            Self::Free(_) => return None,
            Self::Alu(op) => op.apply(a, b),
            Self::Select if a == 1 => b,
            Self::Select => c,
            Self::Pick => operands[1 + a as usize % 4],
            Self::Pack => u32::from_le_bytes([a, b, c, d].map(|byte| byte as u8)),
            Self::Byte(index) => a >> (8 * index) & 255,
        })
    }
}

struct Class {
    parent: Term,
    constant: Option<u32>,
    /// The nodes that have the class as an operand, and their terms.
    uses: Vec<(Node, Term)>,
}

pub struct Terms {
    classes: Vec<Class>,
    nodes: HashMap<Node, Term>,
    /// Two different constants were said to be equal.
    pub contradicted: bool,
}

impl Terms {
    pub fn new() -> Self {
        let zero = Term::default();
        let classes = vec![Class { parent: zero, constant: Some(0), uses: Vec::new() }];
        Self { classes, nodes: [((Head::Constant(0), [zero; 5]), zero)].into(), contradicted: false }
    }

    fn class(&mut self, term: Term) -> &mut Class {
        &mut self.classes[term.0 as usize]
    }

    fn root(&mut self, mut term: Term) -> Term {
        while self.class(term).parent != term {
            let parent = self.class(term).parent;
            self.class(term).parent = self.class(parent).parent;
            term = parent;
        }
        term
    }

    pub fn same(&mut self, a: Term, b: Term) -> bool {
        self.root(a) == self.root(b)
    }

    pub fn value(&mut self, term: Term) -> Option<u32> {
        let root = self.root(term);
        self.class(root).constant
    }

    pub fn constant(&mut self, value: u32) -> Term {
        self.add(Head::Constant(value), &[])
    }

    pub fn with(&mut self, op: AluOp, a: Term, constant: u32) -> Term {
        let b = self.constant(constant);
        self.add(Head::Alu(op), &[a, b])
    }

    pub fn add(&mut self, head: Head, operands: &[Term]) -> Term {
        let mut node = (head, [Term::default(); 5]);
        operands.iter().zip(&mut node.1).for_each(|(&operand, root)| *root = self.root(operand));
        if let [Some(a), Some(b), Some(c), Some(d), Some(e)] = node.1.map(|operand| self.value(operand))
            && let Some(value) = head.apply([a, b, c, d, e])
        {
            node = (Head::Constant(value), [Term::default(); 5]);
        }
        // Two of the laws, which also apply where no rewrite names them.
        match node {
            (Head::Alu(AluOp::Add), [a, Term(0), ..]) => return a,
            (Head::Select, [_, yes, no, ..]) if yes == no => return yes,
            _ => {}
        }
        let new = Term(self.classes.len() as u32);
        let term = *self.nodes.entry(node).or_insert(new);
        if term == new {
            let constant = if let Head::Constant(value) = node.0 { Some(value) } else { None };
            self.classes.push(Class { parent: new, constant, uses: Vec::new() });
            for operand in node.1 {
                let class = self.class(operand);
                class.uses.extend(class.constant.is_none().then_some((node, new)));
            }
        }
        term
    }

    pub fn merge(&mut self, a: Term, b: Term) {
        let mut pending = vec![[a, b]];
        while let Some(pair) = pending.pop() {
            // A constant stays the root, so that what uses the other class folds. Otherwise the less used class goes.
            let mut roots = pair.map(|term| self.root(term));
            roots.sort_by_key(|root| {
                let class = &self.classes[root.0 as usize];
                (class.constant.is_some(), class.uses.len())
            });
            let [gone, kept] = roots;
            if gone == kept || self.class(gone).constant.is_some() {
                self.contradicted |= gone != kept;
                continue;
            }
            self.class(gone).parent = kept;
            for ((head, operands), term) in std::mem::take(&mut self.class(gone).uses) {
                pending.push([self.add(head, &operands), term]);
            }
        }
    }
}
