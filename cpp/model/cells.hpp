// What a branch of the search has settled about the variables of a record; see `Cell`. The search
// and the checker each keep one.
//
// A lone variable has a range, and lies at the cheapest place in it. Any other that has a charge is
// shut at its start until a branch opens it, and pays; or keeps it shut for good.
#pragma once

#include "model/tolerance.hpp"

namespace ontonet {

// What it takes to make a term hold.
struct Price {
  double rise = 0;           // in the cost, or less
  double effort = 0;         // 0 if it holds; otherwise it orders equal rises
  std::uint64_t movers = 0;  // those that the rise rests on; see Problem::bit_of
};

class Cells {
 public:
  enum class Hold : std::uint8_t { none, shut, open, kept };
  struct Mark {
    std::size_t changes;
    double cost;
  };

  explicit Cells(const Problem& problem) : problem_(problem), all_(problem.cells.size()) {}

  // From the problem's start, and its own terms.
  void reset();

  bool is_lone(int variable) const { return !all_.empty() && problem_.cells[variable].lone; }
  bool is_lone(const Term& term) const {
    return term.a != kNone && (term.kind == Kind::difference || term.kind == Kind::whole) &&
           is_lone(problem_.variable_of(term));
  }
  Hold hold(int variable) const { return all_.empty() ? Hold::none : all_[variable].hold; }
  double value(int lone) const { return all_[lone].value; }

  // Assumptions. The first takes a term of a lone variable, and the others a shut variable.
  void narrow(const Term& term);
  void open(int variable) { change(variable).hold = Hold::open, cost += charge(variable); }
  void keep(int variable) { change(variable).hold = Hold::kept; }
  Mark mark() const { return {changes_.size(), cost}; }
  void undo(const Mark& mark);

  double charge(int variable) const { return problem_.cells[variable].charge; }
  // Of making the terms hold, from the state.
  Price price(std::span<const Term> terms, const State& state, const Context& context) const;

  double cost = 0;  // of the lone variables and of the charges; infinite if a range is empty

 private:
  struct Settled {
    double lower, upper, value, cost;
    Hold hold;
  };

  Settled& change(int variable) {
    changes_.emplace_back(variable, all_[variable]);
    return all_[variable];
  }
  Settled cheapest(int variable, double lower, double upper) const;
  Settled narrowed(const Term& term) const;
  Price price(const Term& term, const State& state, const Context& context) const;

  const Problem& problem_;
  std::vector<Settled> all_;
  std::vector<std::pair<int, Settled>> changes_;
};

}  // namespace ontonet
