//! Keeps the strategy informed of what the matrix's factorisations would cost, and makes them.

use sr_algos::Problem;
use sr_operator::{Decomposition, Factor, Factoriser, Price, memory};

use super::strategy::{self, Action, HORIZON, Situation};
use crate::Error;

pub(super) struct Adviser<'a> {
    pub situation: Situation,
    factoriser: Factoriser<'a>,
    untried: &'static [Decomposition],
    /// The most work that a factorisation may take.
    limit: f64,
    /// The work of the shortest iteration that is expected.
    fewest: f64,
    /// Whether the matrix is a design that is not sparse.
    is_dense_design: bool,
}

impl<'a> Adviser<'a> {
    /// A `limit` of 0 rules out any factorisation.
    pub fn new(problem: &'a Problem, situation: Situation, limit: f64) -> Self {
        let is_sparse = problem.operator().stored().is_some_and(|stored| stored.is_sparse());
        let mut adviser = Self {
            situation,
            factoriser: Factoriser::new(problem.system()),
            untried: if limit > 0.0 { &Decomposition::CHEAPEST_FIRST } else { &[] },
            limit,
            fewest: situation.iterating,
            is_dense_design: problem.form().is_factored() && !is_sparse,
        };
        adviser.make_offer();
        adviser
    }

    fn make_offer(&mut self) {
        let priced =
            |&decomposition: &Decomposition| (decomposition, self.factoriser.price(decomposition));
        let is_possible = |(_, price): &(Decomposition, Price)| {
            price.work <= self.limit && memory::affordable(1, price.bytes as usize) == 1
        };
        self.situation.offer = self.untried.first().map(priced).filter(is_possible);
    }

    /// The next action. An appraisal of a sparse factor's cost is made here, so that a run need not stop for it.
    pub fn next(&mut self) -> Result<Action, Error> {
        while self.situation.next() == Action::Appraise {
            self.factoriser.appraise().map_err(Error::applying)?;
            self.make_offer();
        }
        Ok(self.situation.next())
    }

    /// Whether a run should stop in favour of a factorisation. `before` is the work spent before the run began: see
    /// [`Situation::during_run`].
    pub fn gives_way(
        &mut self,
        before: f64,
        done: f64,
        remaining: Option<f64>,
    ) -> Result<bool, Error> {
        self.situation = self.situation.during_run(before + done, done, remaining);
        Ok(matches!(self.next()?, Action::Factorise(_)))
    }

    /// Raises the worth of a factorisation, because the least eigenvalue is in doubt. If a design `looks_singular`,
    /// only QR can tell its small singular values from 0, and for a dense design QR costs no more than any direct
    /// solver.
    pub fn doubt(&mut self, looks_singular: bool) {
        let usual = HORIZON * self.situation.spent.max(self.fewest);
        self.situation.doubt =
            if looks_singular && self.is_dense_design { f64::INFINITY } else { usual };
    }

    /// The factor, unless the decomposition fails, with its price.
    pub fn factorise(
        &mut self,
        decomposition: Decomposition,
    ) -> Result<Option<(Factor<'a>, f64)>, Error> {
        let price = self.factoriser.price(decomposition).work;
        let factor = self.factoriser.factorise(decomposition).map_err(Error::applying)?;
        self.untried = &self.untried[1..];
        self.situation.spent += price;
        match factor {
            Some(_) => self.situation.factor = strategy::Factor::Fresh,
            None if self.situation.role == strategy::Role::Measure => {}
            None => self.doubt(true),
        }
        self.make_offer();
        Ok(factor.map(|factor| (factor, price)))
    }

    /// The products that reading an operator's entries has taken.
    pub fn products(&self) -> usize {
        self.factoriser.products()
    }
}
