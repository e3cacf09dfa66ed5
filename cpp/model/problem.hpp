// Minimise Σ weight·move² + Σ violation² / softness, subject to the hard terms.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "model/term.hpp"
#include "runtime/rounding.hpp"

namespace ontonet {

using Vector = Eigen::VectorXd;

inline std::uint64_t pair_key(int a, int b) {
  return static_cast<std::uint64_t>(std::min(a, b)) << 32 |
         static_cast<std::uint32_t>(std::max(a, b));
}

struct Entry {
  int variable;
  double coefficient;
};

// A rule over all pairs. Its terms are made only for the pairs that come close.
struct Group {
  struct Membership {
    int member, set;
  };

  int rule = kNone;
  double gap = 0, softness = 0;
  std::vector<bool> members;           // by id; empty if all are
  std::vector<std::uint64_t> allowed;  // sorted keys of two tags
  std::vector<Membership> sets;        // sorted by member

  bool has(const Body& body) const { return members.empty() || members[body.id]; }
  // A body's tags are its id, its label, and the sets that have either of those.
  template <class Visit>
  void for_each_tag(const Body& body, Visit&& visit) const {
    for (int own : {body.id, body.label}) {
      if (own == kNone) continue;
      visit(own);
      for (const Membership& entry : std::ranges::equal_range(sets, own, {}, &Membership::member))
        visit(entry.set);
    }
  }
  bool allows(const Body& a, const Body& b) const;
  bool covers(const Body& a, const Body& b) const {
    return has(a) && has(b) && (allowed.empty() || !allows(a, b));
  }
};

// Bodies that a hard rule keeps wholly within a box, and perhaps within a polygon in plan.
struct Room {
  std::vector<int> members;  // sorted ids
  Vec3 lower, upper;
  std::vector<Vec2> corners;
  int rule = kNone;

  bool has(const Body& body) const { return std::ranges::binary_search(members, body.id); }
};

// A user's function of rows of numbers. It is always called on all of them.
struct Callback {
  using Call = std::function<void(const Vector& inputs, Vector& values, Vector& gradients)>;
  Vector inputs;           // at the start
  Vector lowest, highest;  // of each input
  Call call;
};

// A variable of a record: a row of a table, or any problem with whole numbers.
struct Cell {
  static constexpr double kSquared = -1;
  double charge = kSquared;  // or else what any change costs, however large; 0 if it is missing
  double aim = 0;            // with a charge: where it would rather be, once it changes

  // From the terms.
  double step = 0;    // it must be a multiple of this, unless that is 0
  bool lone = false;  // no term ties it to another variable, so they only give it a range
  double lowest = -kInfinity, highest = kInfinity;

  bool is_flat() const { return charge >= 0; }
  double nearest(double value) const { return step > 0 ? step * std::rint(value / step) : value; }
};

// Which methods can apply.
struct Traits {
  bool differences = true;  // only hard differences and upright boxes
  bool convex = true;       // one basin, given that no pair of a group meets
  bool searchable = true;   // the exact search can enforce every term
  bool balls = false;       // some group has curved contacts
  bool choices = false;
  bool rigid = false;    // some distance is exact
  bool rows = false;     // some term is a general linear row
  bool curved = false;   // some term, or contact of a group, bends or turns
  bool shapes = false;   // some term, or contact of a group, is between true shapes
  bool soft = false;     // some term or group is
  bool unsized = false;  // some term has no length of its own
};

// A term may miss by this share of its own length.
inline constexpr double kShareOfLength = 1e-6;

inline float tolerance_for(double length) {
  return length < kInfinity ? static_cast<float>(kShareOfLength * length) : 0;
}

class Structure;

// A variable, and the least by which it must exceed the first of its chain.
struct ChainLink {
  int variable;
  int term;  // that ties it to the one before
  double offset;
};

struct Problem {
  int dim = 0;     // coordinates of an object
  int space = 0;   // how many of them, from the first, are its position
  int stride = 0;  // variables of an object: its coordinates, then its turn if anything turns
  Vector start;
  Vector mobility;  // 1 / weight for each variable; 0 if locked
  std::vector<Body> bodies;
  std::vector<Term> terms;
  std::vector<std::vector<Term>> options;  // of choices
  std::vector<Entry> entries;              // of linear and custom terms
  Vector earlier_moves;     // that led to the start, if it is an earlier answer; or empty
  std::vector<Cell> cells;  // of a record, by variable; or empty. Only the search knows charges
  std::shared_ptr<const Structure> structure;  // owns the groups and the rooms
  std::span<const Group> groups;
  std::span<const Room> rooms;
  std::shared_ptr<const std::vector<Callback>> callbacks;  // null if there are none
  double widest_gap = 0;
  bool rounds_pairs = false;          // in a working copy: a pair's tolerance covers its rounding
  std::vector<std::uint64_t> waived;  // sorted keys of ids that no group covers
  std::vector<int> ids;               // of the bodies, if they were reordered
  Traits traits;
  std::vector<ChainLink> chain;  // if the terms order some variables in one line, and do no more

  int size() const { return static_cast<int>(bodies.size()); }
  bool turning() const { return stride > dim; }
  bool has_groups() const { return !groups.empty(); }
  int variable(int object, int coordinate) const { return object * stride + coordinate; }
  // The first or only one of a difference or of a whole number.
  int variable_of(const Term& term) const { return variable(term.a, term.first); }
  // One of 64, for its object; or for itself, where there is one object.
  std::uint64_t bit_of(int variable) const {
    return 1ull << (stride == 1 || size() == 1 ? variable : variable / stride) % 64;
  }
  double earlier_move(int variable) const {
    return earlier_moves.size() ? earlier_moves[variable] : 0;
  }
  // How far a method has moved it. One with a charge starts again from its aim.
  double move_of(int variable, double value) const {
    const bool afresh = !cells.empty() && cells[variable].is_flat() && value != start[variable];
    return std::abs(value - (afresh ? cells[variable].aim : start[variable]));
  }
  bool turns(int object) const { return object != kNone && bodies[object].turns; }

  std::span<const Entry> entries_of(const Term& term) const {
    return std::span(entries).subspan(term.first, term.second);
  }
  std::span<const std::vector<Term>> options_of(const Term& term) const {
    return std::span(options).subspan(term.first, term.second);
  }

  bool is_convex() const { return traits.convex && !has_groups(); }

  double rounding_of(int object) const {
    return kRounding * start.segment(variable(object, 0), space).lpNorm<Eigen::Infinity>();
  }
  double smaller_size(const Term& term) const {
    auto size = [&](int k) {
      return k != kNone && bodies[k].has_extent() ? bodies[k].size : kInfinity;
    };
    return std::min(size(term.a), size(term.b));
  }

  // The extent that a term gives its first object.
  const Body& first_body(const Term& term) const {
    return term.strip ? strip(term.a, term.strip) : bodies[term.a];
  }
  const Body& strip(int object, int number) const;

  // A bit for each axis along which neither object can move.
  unsigned locked_axes(int a, int b) const {
    unsigned locked = 0;
    for (int k = 0; k < std::min(space, 3); ++k)
      locked |= (mobility[variable(a, k)] + mobility[variable(b, k)] == 0) << k;
    return locked;
  }

  // A term's own length is the `extent` of its smaller body. Where a point takes part, or it is not
  // `spatial`, the gap or distance that it states counts too. A place, such as a wall's, does not.
  float tolerance_of(const Term& term, double extent, bool spatial) const {
    const bool placed = term.b == kNone && term.kind != Kind::radial;
    const bool sized = spatial && bodies[term.a].has_extent() &&
                       (term.b == kNone || bodies[term.b].has_extent() || bodies[term.b].obstacle);
    const double stated = std::min(std::abs(term.lower), std::abs(term.upper));
    return tolerance_for(placed || sized || stated == 0 ? extent : std::min(extent, stated));
  }

  // Visits the objects of a term, some perhaps more than once.
  template <class Visit>
  void for_each_object(const Term& term, Visit&& visit) const {
    if (term.kind == Kind::choice) {
      for (const auto& option : options_of(term)) {
        for (const Term& part : option) for_each_object(part, visit);
      }
    } else if (term.kind == Kind::linear || term.kind == Kind::custom) {
      for (const Entry& entry : entries_of(term)) visit(entry.variable / stride);
    } else {
      visit(term.a);
      if (term.b != kNone) visit(term.b);
    }
  }

  // Whether some group covers two objects, of which one can move.
  bool is_kept_apart(int a, int b) const {
    return !(bodies[a].fixed && bodies[b].fixed) &&
           std::ranges::any_of(groups,
                               [&](const Group& s) { return s.covers(bodies[a], bodies[b]); });
  }

  // Visits the terms that the groups put on two objects.
  template <class Visit>
  void for_each_pair_term(int a, int b, Visit&& visit) const {
    const Body &one = bodies[a], &other = bodies[b];
    if (!waived.empty() && std::ranges::binary_search(waived, pair_key(one.id, other.id))) return;
    for (const Group& group : groups) {
      if (!group.covers(one, other)) continue;
      keep_apart(
          {.lower = group.gap, .softness = group.softness, .a = a, .b = b, .rule = group.rule},
          visit);
    }
  }

  // Visits the terms that keep term.a and term.b at least term.lower apart.
  template <class Visit>
  void keep_apart(Term term, Visit&& visit) const {
    const Body &a = bodies[term.a], &b = bodies[term.b];
    term.tolerance = tolerance_of(term, smaller_size(term), true);
    if (rounds_pairs)
      term.tolerance = std::max(term.tolerance, static_cast<float>(rounding_of(term.a)));
    if (!a.box && !b.box) {
      term.kind = Kind::radial;
      term.first = 0, term.second = space;
      if ((term.lower += a.radius + b.radius) <= 0) return;
    } else if (a.shape || b.shape) {
      term.kind = Kind::shapes, term.first = term.second = kNone;
    } else {
      term.kind = a.radius + b.radius > 0 ? Kind::gap : Kind::apart;
    }
    if (term.kind == Kind::apart && (a.turns || b.turns)) return for_each_corner(term, visit);
    visit(term);
  }

  // A face that must stay clear as it turns becomes two smooth terms, one for each of its corners.
  template <class Visit>
  void for_each_corner(Term term, Visit&& visit) const {
    const bool turned_pair = term.kind == Kind::apart && (turns(term.a) || turns(term.b));
    const bool split_a = (term.reach_a < 0 || turned_pair) && !term.soft();
    const bool split_b = term.reach_b < 0 && !term.soft();
    for (term.corner_a = -split_a; term.corner_a <= split_a; term.corner_a += 2) {
      for (term.corner_b = -split_b; term.corner_b <= split_b; term.corner_b += 2) visit(term);
    }
  }

  // Whether no free variable affects the term.
  bool is_constant(const Term& term) const;
  // Whether a turn affects it.
  bool depends_on_turn(const Term& term) const;
  // Whether f is linear, or is convex and bounded from above only, while nothing turns.
  static bool is_convex(const Term& term);

  // The least and the most that hard terms on one variable allow it to be.
  std::pair<Vector, Vector> hard_bounds() const;

  double cost_of_turn(int object, double stored) const;
  double cost_of_moves(const Vector& x) const;

  // The listed objects with the listed terms, renumbered. The terms' objects must be listed,
  // in rising order unless all are.
  Problem part(std::span<const int> objects, std::span<const Term> from,
               std::span<const int> chosen) const;
  // Only the given terms and their objects, whose indices go to `objects`. No group applies.
  Problem isolate(std::span<const Term> chosen, std::vector<int>& objects) const;
  Vector gather(const Vector& x, std::span<const int> objects) const;

  void classify();
  void find_cells();
  void find_chain();
};

}  // namespace ontonet
