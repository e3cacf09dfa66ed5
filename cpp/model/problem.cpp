#include "model/problem.hpp"

#include <numeric>

#include "model/structure.hpp"

namespace ontonet {

bool Group::allows(const Body& a, const Body& b) const {
  bool found = false;
  for_each_tag(a, [&](int one) {
    for_each_tag(b, [&](int other) {
      found = found || std::ranges::binary_search(allowed, pair_key(one, other));
    });
  });
  return found;
}

const Body& Problem::strip(int object, int number) const {
  return structure->strips[bodies[object].id][number - 1]->body;
}

bool Problem::is_constant(const Term& term) const {
  if (term.kind == Kind::difference || term.kind == Kind::whole) {
    return mobility[variable(term.a, term.first)] == 0 &&
           (term.b == kNone || mobility[variable(term.b, term.second)] == 0);
  }
  if (term.kind == Kind::never) return true;
  if (term.kind == Kind::linear) {
    return std::ranges::all_of(entries_of(term),
                               [&](const Entry& entry) { return mobility[entry.variable] == 0; });
  }
  bool constant = true;
  for_each_object(term, [&](int object) { constant &= bodies[object].fixed; });
  return constant;
}

bool Problem::depends_on_turn(const Term& term) const {
  switch (term.kind) {
    case Kind::difference:
    case Kind::linear:
    case Kind::radial:
    case Kind::custom:
    case Kind::whole:
    case Kind::never:
    case Kind::choice:
      return false;
    default:
      return turns(term.a) || turns(term.b);
  }
}

bool Problem::is_convex(const Term& term) {
  switch (term.kind) {
    case Kind::difference:
    case Kind::linear:
    case Kind::plane:
    case Kind::heading:
    case Kind::never:
      return true;
    case Kind::radial:
    case Kind::gap:
    case Kind::farthest:
      return term.lower == -kInfinity;
    default:
      return false;
  }
}

std::pair<Vector, Vector> Problem::hard_bounds() const {
  Vector highest = Vector::Constant(start.size(), kInfinity), lowest = -highest;
  auto limit = [&](int at, double slope, const Term& term) {
    const double one = term.lower / slope, other = term.upper / slope;
    lowest[at] = std::max(lowest[at], std::min(one, other));
    highest[at] = std::min(highest[at], std::max(one, other));
  };
  for (const Term& term : terms) {
    if (term.soft() || term.b != kNone) continue;
    if (term.kind == Kind::difference) limit(variable(term.a, term.first), term.nx, term);
    // Where a turning box must be, its centre must be.
    if (term.kind == Kind::plane && term.nx * term.ny == 0 && term.reach_a < 0 &&
        !first_body(term).shape)
      limit(variable(term.a, term.ny != 0), term.nx + term.ny, term);
  }
  return {lowest, highest};
}

// Corners at distance r from the centre each move by a chord, 2r·sin(θ/2).
double Problem::cost_of_turn(int object, double stored) const {
  const double arm = bodies[object].arm;
  return square(2 * arm * std::sin(stored / arm / 2)) / mobility[variable(object, dim)];
}

double Problem::cost_of_moves(const Vector& x) const {
  using Table = Eigen::Map<const Eigen::ArrayXXd>;
  auto sum = [](const auto& move, const auto& mobility) {
    return (move.square() / mobility.max(std::numeric_limits<double>::min())).sum();
  };
  if (!turning()) return sum(x.array() - start.array(), mobility.array());
  auto coordinates = [&](const Vector& v) { return Table(v.data(), stride, size()).topRows(dim); };
  double cost = sum(coordinates(x) - coordinates(start), coordinates(mobility));
  for (int object = 0; object < size(); ++object) {
    if (turns(object) && bodies[object].box) cost += cost_of_turn(object, x[variable(object, dim)]);
  }
  return cost;
}

Vector Problem::gather(const Vector& x, std::span<const int> objects) const {
  Vector gathered(objects.size() * stride);
  double* out = gathered.data();
  for (int object : objects) out = std::copy_n(x.data() + variable(object, 0), stride, out);
  return gathered;
}

Problem Problem::part(std::span<const int> objects, std::span<const Term> from,
                      std::span<const int> chosen) const {
  Problem part;
  part.dim = dim, part.space = space, part.stride = stride;
  part.start = gather(start, objects);
  part.mobility = gather(mobility, objects);
  if (earlier_moves.size()) part.earlier_moves = gather(earlier_moves, objects);
  part.structure = structure, part.groups = groups, part.rooms = rooms, part.callbacks = callbacks;
  part.widest_gap = widest_gap, part.rounds_pairs = rounds_pairs;
  part.waived = waived;
  part.bodies.reserve(objects.size());
  for (int object : objects) part.bodies.push_back(bodies[object]);
  std::vector<int> places(part.size() == size() ? size() : 0);
  for (int k = 0; k < std::ssize(places); ++k) places[objects[k]] = k;
  auto place = [&](int object) {
    if (object == kNone) return kNone;
    return places.empty()
               ? static_cast<int>(std::ranges::lower_bound(objects, object) - objects.begin())
               : places[object];
  };
  auto copy = [&](auto& self, const Term& term) -> Term {
    Term copied = term;
    copied.a = place(term.a), copied.b = place(term.b);
    if (term.kind == Kind::choice) {
      copied.first = static_cast<int>(part.options.size());
      part.options.resize(copied.first + term.second);
      for (int k = 0; k < term.second; ++k) {
        for (const Term& inner : options[term.first + k]) {
          const Term made = self(self, inner);
          part.options[copied.first + k].push_back(made);
        }
      }
    } else if (term.kind == Kind::linear || term.kind == Kind::custom) {
      copied.first = static_cast<int>(part.entries.size());
      for (const auto& [index, coefficient] : entries_of(term)) {
        part.entries.push_back({variable(place(index / stride), index % stride), coefficient});
      }
    }
    return copied;
  };
  part.terms.reserve(chosen.size());
  for (int index : chosen) part.terms.push_back(copy(copy, from[index]));
  part.classify();
  return part;
}

Problem Problem::isolate(std::span<const Term> chosen, std::vector<int>& objects) const {
  objects.clear();
  for (const Term& term : chosen) {
    for_each_object(term, [&](int object) { objects.push_back(object); });
  }
  std::ranges::sort(objects);
  objects.erase(std::unique(objects.begin(), objects.end()), objects.end());
  std::vector<int> all(chosen.size());
  std::iota(all.begin(), all.end(), 0);
  Problem alone = part(objects, chosen, all);
  if (has_groups()) {
    alone.groups = {}, alone.widest_gap = 0;
    alone.classify();
  }
  return alone;
}

void Problem::classify() {
  traits = {};
  bool record = !cells.empty();
  auto note = [&](const Term& term) {
    const bool turned = depends_on_turn(term), convex = is_convex(term);
    const bool straight = term.straight() || term.kind == Kind::never;
    const bool pins = term.kind == Kind::heading && term.b == kNone;
    traits.differences &= term.kind == Kind::difference && !term.soft();
    traits.convex &= convex && !turned;
    traits.searchable &= term.either() || straight ||
                         (convex && !term.soft() && (pins || term.kind != Kind::heading));
    traits.shapes |= term.kind == Kind::shapes, traits.soft |= term.soft();
    traits.rows |= term.kind == Kind::linear;
    traits.curved |= turned || !(straight || term.either());
    traits.unsized |= term.tolerance == 0;
    traits.choices |= term.kind == Kind::choice;
    record |= term.kind == Kind::whole;
    traits.rigid |= term.kind == Kind::radial && term.lower == term.upper && !term.soft();
  };
  std::ranges::for_each(terms, note);
  for (const auto& option : options) std::ranges::for_each(option, note);

  for (const Group& group : groups) {
    traits.differences &= group.softness == 0, traits.soft |= group.softness > 0;
    for (const Body& body : bodies) {
      if (!group.has(body)) continue;
      traits.balls |= body.radius > 0 || (!body.box && group.gap > 0);
      traits.differences &= body.upright(), traits.shapes |= body.shape != nullptr;
    }
  }
  traits.differences &= !traits.balls;
  traits.searchable &= !traits.balls && !traits.shapes;
  traits.curved |= traits.balls || traits.shapes || (has_groups() && turning());
  if (record) find_cells();
}

void Problem::find_cells() {
  cells.resize(start.size());
  const auto [lowest, highest] = hard_bounds();
  for (int k = 0; k < std::ssize(cells); ++k)
    cells[k] = {cells[k].charge, cells[k].aim, 0, !has_groups() && !turning(),
                lowest[k],       highest[k]};
  auto tie = [&](const Term& term) {
    if (term.kind == Kind::choice || term.kind == Kind::never) return;
    if (term.kind == Kind::linear) {
      for (const Entry& entry : entries_of(term)) cells[entry.variable].lone = false;
    } else if (term.kind != Kind::difference && term.kind != Kind::whole) {
      for_each_object(term, [&](int object) {
        for (int k = 0; k < stride; ++k) cells[variable(object, k)].lone = false;
      });
    } else if (term.b != kNone) {
      cells[variable_of(term)].lone = cells[variable(term.b, term.second)].lone = false;
    } else if (term.soft()) {
      cells[variable_of(term)].lone = false;
    }
  };
  for (const Term& term : terms) {
    tie(term);
    if (term.kind == Kind::whole && !term.soft()) cells[variable_of(term)].step = term.nx;
  }
  for (const auto& option : options) {
    for (const Term& term : option) {
      tie(term);
      if (term.kind == Kind::whole) cells[variable_of(term)].lone = false;
    }
  }
}

void Problem::find_chain() {
  if (!traits.differences || has_groups() || terms.empty()) return;
  std::vector<ChainLink> next(start.size(), {kNone, kNone, 0});
  std::vector<bool> follows(start.size());
  for (const Term& term : terms) {
    if (term.b == kNone || (term.lower > -kInfinity && term.upper < kInfinity)) return;
    int low = variable(term.b, term.second), high = variable(term.a, term.first);
    if (term.lower == -kInfinity) std::swap(low, high);
    if (next[low].variable != kNone || follows[high] || mobility[low] * mobility[high] == 0) return;
    const double gap = (term.lower == -kInfinity ? -term.upper : term.lower) / term.nx;
    next[low] = {high, static_cast<int>(&term - terms.data()), gap};
    follows[high] = true;
  }
  int first = 0;
  while (first < start.size() && (follows[first] || next[first].variable == kNone)) ++first;
  if (first == start.size()) return;
  for (chain = {{first, kNone, 0}}; next[chain.back().variable].variable != kNone;) {
    const auto [following, term, gap] = next[chain.back().variable];
    chain.push_back({following, term, chain.back().offset + gap});
  }
  if (chain.size() != terms.size() + 1) chain = {};
}

}  // namespace ontonet
