// The curved solver needs smooth terms, so each choice is replaced by one of its options first.
#pragma once

#include <optional>

#include "model/evaluate.hpp"

namespace ontonet {

// The index of the option that the state is nearest to obeying.
int nearest_option(const Term& choice, const State& state);

// Turns term.a so that a heading or bearing holds, if it can turn.
void turn_to_obey(const Term& term, State& state);

class Picks {
 public:
  explicit Picks(const Problem& problem) : problem_(problem) {}

  // The problem with the options that suit x. A yaw that they determine is set in x, and locked.
  // It is valid until the next call.
  const Problem& flatten(Vector& x);

  // Whether some choice at x has an option that holds and was not yet tried. The next flatten()
  // takes it, which lets an object slide from one option's region into the next.
  bool find_untried(const State& state, const Context& context);

 private:
  void pick(int index, const Term& term, State& state);
  void lock_yaw(int object, State& state);

  const Problem& problem_;
  std::optional<Problem> flat_;
  std::vector<char> tried_;                  // by option
  std::vector<int> wanted_;                  // by term
  std::vector<std::vector<Term>> headings_;  // that tie each object's yaw to another's
};

}  // namespace ontonet
