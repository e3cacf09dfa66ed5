#include "model/builder.hpp"

#include "model/order.hpp"
#include "model/spacing.hpp"
#include "runtime/require.hpp"

namespace ontonet {
namespace {

double radians(double degrees) {
  return degrees == 0 ? 0 : std::remainder(degrees, 360) * kPi / 180;
}

Body make_body(int id, const Vec3& half, double radius, double degrees) {
  Body body{.half = half, .radius = radius, .yaw = radians(degrees), .id = id};
  if (body.yaw != 0) body.right = direction(body.yaw);
  body.box = half.maxCoeff() > 0;
  body.size = body.box ? 2 * (half.array() > 0).select(half, kInfinity).minCoeff() : 2 * radius;
  return body;
}

void give_shape(Body& body, const Shape& shape) {
  body.shape = &shape, body.box = true, body.half = shape.half, body.size = shape.size;
}

class Builder {
 public:
  Builder(Problem& problem, const Values& values, std::vector<Origin>* origins)
      : problem_(problem), structure_(*problem.structure), values_(values), origins_(origins) {}

  std::vector<Term> terms_of(const Statement& statement) {
    Terms terms;
    state(statement, terms);
    return terms;
  }

  void run() {
    Problem& p = problem_;
    place_objects();
    p.groups = structure_.groups, p.rooms = structure_.rooms;
    for (const Group& group : p.groups) p.widest_gap = std::max(p.widest_gap, group.gap);
    // Between turned boxes a gap is measured along face normals, which reaches further at corners.
    if (!std::ranges::all_of(p.bodies, &Body::upright)) p.widest_gap *= std::numbers::sqrt2;

    std::size_t terms = structure_.statements.size();
    for (const Matrix& matrix : structure_.matrices) {
      first_rows_.push_back(static_cast<int>(terms - structure_.statements.size()));
      terms += matrix.rows.size();
    }
    p.terms.reserve(terms);
    for (const Statement& statement : structure_.statements) state(statement, p.terms);
    if (!callbacks_.empty()) bound_callbacks();
    p.classify();
    if (!origins_) p = in_local_order(std::move(p));
    p.find_chain();
  }

 private:
  using Terms = std::vector<Term>;

  void place_objects() {
    const Structure& s = structure_;
    const Values& v = values_;
    Problem& p = problem_;
    const std::size_t count = s.count, extents = std::min(s.space, 3);
    auto fits = [](auto list, std::size_t size) { return list.empty() || list.size() == size; };
    require(s.finished && v.positions.size() == count * s.dim && fits(v.sizes, count * extents) &&
                fits(v.radii, count) && fits(v.yaw, count) && fits(v.moves, count * s.dim) &&
                (fits(v.weights, count) || fits(v.weights, count * s.dim)) &&
                std::ssize(v.parameters) >= s.parameters,
            "the values do not fit the structure");
    p.dim = s.dim, p.space = s.space, p.stride = s.dim + !s.turns.empty();
    p.start.setZero((count + s.obstacles.size()) * p.stride), p.mobility = p.start;
    if (!v.moves.empty()) p.earlier_moves = p.start;
    p.bodies.reserve(count + s.obstacles.size());
    auto at = [](auto list, std::size_t k, double none) { return list.empty() ? none : list[k]; };
    const bool by_object = v.weights.size() == count;
    bool points = false;
    for (int i = 0; i < s.count; ++i) {
      Vec3 half = Vec3::Zero();
      for (std::size_t k = 0; k < extents; ++k) half[k] = at(v.sizes, i * extents + k, 0) / 2;
      double radius = at(v.radii, i, 0);
      if (p.space == 1) half.x() += std::exchange(radius, 0);  // on a line, a ball is a box
      Body& body = p.bodies.emplace_back(make_body(i, half, radius, at(v.yaw, i, 0)));
      if (!s.shapes.empty() && s.shapes[i]) give_shape(body, *s.shapes[i]);
      body.label = s.label_of(i);
      body.turns = p.turning() && s.turns[i];
      body.fixed = !body.turns;
      points |= !body.has_extent();
      for (int k = 0, from = i * s.dim, to = i * p.stride; k < s.dim; ++k, ++from, ++to) {
        p.start[to] = v.positions[from];
        if (!v.moves.empty()) p.earlier_moves[to] = std::abs(v.moves[from]);
        if (!s.locked.empty() && s.locked[from]) continue;
        p.mobility[to] = 1 / at(v.weights, by_object ? i : from, 1), body.fixed = false;
      }
      if (body.turns)
        p.mobility[p.variable(i, s.dim)] = 1 / at(v.weights, by_object ? i : i * s.dim, 1);
    }
    const double point_size = points ? typical_spacing(v.positions, s.dim, 0, s.space) : 0;
    for (Body& body : p.bodies) {
      if (!body.has_extent()) body.size = point_size;
      // A body without corners turns for nothing; a short arm makes that nearly so for the methods.
      body.arm =
          std::max(body.shape ? body.shape->arm : body.half.head<2>().norm(), body.size / 100);
    }
    for (const auto& [centre, half, degrees, open, shape, anchor_of] : s.obstacles) {
      p.start.segment(p.variable(p.size(), 0), extents) = centre.head(extents);
      Body& body = p.bodies.emplace_back(make_body(p.size(), half, 0, degrees));
      if (shape) give_shape(body, *shape), body.half.z() = 0;
      body.fixed = body.box = body.obstacle = true, body.open = open, body.size = kInfinity;
      if (anchor_of == kNone) continue;
      body.box = false, body.size = p.bodies[anchor_of].size;
      p.start.segment(p.variable(body.id, 0), p.dim) =
          p.start.segment(p.variable(anchor_of, 0), p.dim);
    }
  }

  double bound(double given, int slot, double none) const {
    const double value = slot == kNone ? given : values_.parameters[slot];
    return value * sign(none) >= kNoBound ? none : value;
  }

  Term begin(int rule, Kind kind, int a, int b, double lower, double upper) const {
    return {.lower = lower,
            .upper = upper,
            .softness = structure_.softness_of(rule),
            .a = a,
            .b = b,
            .rule = rule,
            .kind = kind};
  }

  void state(const Statement& s, Terms& into) {
    const double lower = bound(s.lower, s.lower_slot, -kInfinity);
    const double upper = bound(s.upper, s.upper_slot, kInfinity);
    origin_ = {.statement = &s, .lower_slot = s.lower_slot, .upper_slot = s.upper_slot};
    Term term = begin(s.rule, Kind::difference, s.a, s.b, lower, upper);
    term.first = s.first, term.second = s.second;
    if (s.strip_a + s.strip_b > 0 && s.b != kNone && structure_.is_exempt(s.a, s.b)) return;
    switch (s.verb) {
      case Verb::span:
        if (s.first < std::min(problem_.space, 2)) return plane(term, s, Vec2::Unit(s.first), into);
        term.second = s.first;
        return s.first < problem_.space ? height(term, s, into) : difference(term, into);
      case Verb::plane:
        return plane(term, s, {s.nx, s.ny}, into);
      case Verb::difference:
        return difference(term, into);
      case Verb::radial:
        return radial(term, into);
      case Verb::gap:
        return gap(term, into);
      case Verb::apart:
      case Verb::parted:
        if (s.verb == Verb::apart && structure_.is_exempt(s.a, s.b)) return;
        if ((term.strip = s.strip_a)) return gap(term, into);
        return problem_.keep_apart(term, [&](const Term& made) { add(made, into); });
      case Verb::in_shape:
        if (!body(s.b).shape || !body(s.b).shape->outside) return;
        term.in_frame = true;
        return gap(term, into);
      case Verb::in_ball:
        return in_ball(term, into);
      case Verb::heading:
      case Verb::bearing:
        term.kind = s.verb == Verb::heading ? Kind::heading : Kind::bearing;
        term.nx = radians(s.nx);
        term.upper = body(s.a).size * upper * kPi / 180, term.lower = -term.upper;
        term.tolerance = tolerance_for(body(s.a).size);
        return add(term, into);
      case Verb::whole:
        term.kind = Kind::whole, term.nx = s.nx, term.lower = term.upper = 0;
        return add(term, into);
      case Verb::never:
        term.kind = Kind::never, term.lower = body(s.a).size;
        return add(term, into);
      case Verb::rows:
        return rows(s, into);
      case Verb::custom:
        return custom(s, into);
      case Verb::choice:
        return choice(s, into);
    }
  }

  const Body& body(int object) const { return problem_.bodies[object]; }

  const Body& extent_of(int object, int strip) const {
    return strip ? problem_.strip(object, strip) : body(object);
  }

  void add(Term term, Terms& into) {
    if (term.lower > term.upper) {  // methods meet a contradiction as two terms, never as one
      Term low = term;
      low.upper = kInfinity, term.lower = -kInfinity;
      add(low, into);
    }
    if (term.lower == -kInfinity && term.upper == kInfinity && term.kind != Kind::choice) return;
    if (origins_)
      term.rule = static_cast<int>(origins_->size()), origins_->push_back(origin_),
      ++origin_.ordinal;
    into.push_back(term);
  }

  void mirror(Term& term) {
    term.lower = -std::exchange(term.upper, -term.lower);
    origin_.sense *= -1;
  }

  // ---- Straight rules ----

  // The smaller extent of the term's bodies along a direction, which must stay as it is.
  double extent_along(const Term& term, const Vec3& normal) const {
    auto extent = [&](int object) {
      if (object == kNone || !body(object).has_extent()) return kInfinity;
      if (normal.z() == 0 && (body(object).turns || term.in_frame)) return body(object).size;
      return ontonet::extent_along(body(object), body(object).right, normal);
    };
    return std::min(extent(term.a), extent(term.b));
  }

  void difference(Term term, Terms& into) {
    const bool spatial = term.first == term.second && term.first < std::min(problem_.space, 3);
    const double extent = spatial ? extent_along(term, Vec3::Unit(term.first)) : kInfinity;
    term.tolerance = problem_.tolerance_of(term, extent, spatial);
    add(term, into);
  }

  void height(Term term, const Statement& s, Terms& into) {
    auto part = [&](int i, int strip, int factor, int sense) {
      if (i == kNone) return 0.0;
      const Body& one = extent_of(i, strip);
      return factor * ((s.first == 2 ? reach_in_height(one, sense * factor) : 0) + one.radius);
    };
    auto reach = [&](int sense) {
      return part(s.a, s.strip_a, s.reach_a, sense) + part(s.b, s.strip_b, s.reach_b, -sense);
    };
    term.tolerance = problem_.tolerance_of(term, extent_along(term, Vec3::UnitZ()), true);
    term.lower -= reach(1), term.upper += reach(-1);
    add(term, into);
  }

  void plane(Term term, const Statement& s, Vec2 normal, Terms& into) {
    term.kind = Kind::plane;
    term.in_frame = s.in_frame && problem_.turns(s.b);
    if (s.in_frame && !term.in_frame)
      normal = normal.x() * body(s.b).right + normal.y() * perpendicular(body(s.b).right);
    term.nx = normal.x(), term.ny = normal.y();
    term.tolerance =
        problem_.tolerance_of(term, extent_along(term, {normal.x(), normal.y(), 0}), true);

    // Folds a reach that cannot change into the bounds, and returns what is left to count.
    auto fold = [&](int i, int strip, std::int8_t factor, int sense,
                    bool own_frame) -> std::int8_t {
      const Body& one = extent_of(i, strip);
      if (one.box && !own_frame && (body(i).turns || term.in_frame)) return factor;
      const Vec2 right = own_frame ? Vec2::UnitX() : body(i).right;
      auto length = [&](int towards) {
        return one.radius + reach(one, right, towards * factor * normal).length;
      };
      if (factor != 0) term.lower -= factor * length(sense), term.upper += factor * length(-sense);
      return 0;
    };
    term.reach_a = fold(s.a, s.strip_a, s.reach_a, 1, false);
    if (term.reach_a != 0) term.strip = s.strip_a;
    if (s.b != kNone) term.reach_b = fold(s.b, s.strip_b, s.reach_b, -1, term.in_frame);
    if (term.reach_a != 0 || term.reach_b != 0) {
      corners(term, into);
      mirror(term), term.nx *= -1, term.ny *= -1;
      return corners(term, into);
    }
    if (!term.in_frame && normal.x() * normal.y() == 0) {
      term.kind = Kind::difference, term.first = term.second = normal.y() != 0;
      term.nx = 1, term.ny = 0;
      if (normal.sum() < 0) mirror(term);
    }
    add(term, into);
  }

  void corners(Term term, Terms& into) {
    term.upper = kInfinity;
    problem_.for_each_corner(term, [&](const Term& made) { add(made, into); });
  }

  void rows(const Statement& s, Terms& into) {
    const Matrix& matrix = structure_.matrices[s.first];
    const int dim = problem_.dim;
    for (int index = 0; index < std::ssize(matrix.rows); ++index) {
      const Matrix::Row& row = matrix.rows[index];
      const auto entries = matrix.entries_of(index);
      origin_ = {&s, 0, first_rows_[s.first] + index, row.lower_slot, row.upper_slot};
      Term term = begin(s.rule, Kind::linear, entries.empty() ? 0 : entries[0].variable / dim,
                        kNone, bound(row.lower, row.lower_slot, -kInfinity),
                        bound(row.upper, row.upper_slot, kInfinity));
      term.tolerance = tolerance_of_row(entries);
      if (entries.size() == 1 ||
          (entries.size() == 2 && entries[0].coefficient == -entries[1].coefficient)) {
        term.kind = Kind::difference, term.nx = std::abs(entries[0].coefficient);
        term.first = entries[0].variable % dim;
        if (entries.size() == 2)
          term.b = entries[1].variable / dim, term.second = entries[1].variable % dim;
        if (entries[0].coefficient < 0) mirror(term);
      } else {
        if (problem_.entries.empty()) problem_.entries.reserve(matrix.entries.size());
        term.first = static_cast<int>(problem_.entries.size());
        term.second = static_cast<int>(entries.size());
        for (const auto& [column, coefficient] : entries) {
          problem_.entries.push_back(
              {problem_.turning() ? column + column / dim : column, coefficient});
        }
      }
      add(term, into);
    }
  }

  // A row has lengths of its own only if every entry is on the position of a body.
  float tolerance_of_row(std::span<const Entry> entries) const {
    double least = kInfinity;
    for (const auto& [column, coefficient] : entries) {
      const int object = column / problem_.dim, axis = column % problem_.dim;
      if (!body(object).has_extent() || axis >= problem_.space) return 0;
      const double extent = extent_along({.a = object}, Vec3::Unit(std::min(axis, 2)));
      least = std::min(least, std::abs(coefficient) * extent);
    }
    return tolerance_for(least);
  }

  // ---- Curved rules ----

  void radial(Term term, Terms& into) {
    if (term.lower <= 0) term.lower = -kInfinity;
    term.kind = Kind::radial;
    const bool spatial = term.first + term.second <= problem_.space;
    term.tolerance =
        problem_.tolerance_of(term, spatial ? problem_.smaller_size(term) : kInfinity, spatial);
    if (term.lower > 0 || term.upper > 0 || term.soft()) return add(term, into);
    // A length has no gradient at 0.
    term.kind = Kind::difference, term.lower = -term.upper;
    for (const int end = term.first + term.second; term.first < end; ++term.first)
      term.second = term.first, add(term, into);
  }

  void gap(Term term, Terms& into) {
    const Body &a = problem_.first_body(term), &b = body(term.b);
    if (!a.box && !b.box) {
      term.lower += a.radius + b.radius, term.upper += a.radius + b.radius;
      term.first = 0, term.second = problem_.space;
      return radial(term, into);
    }
    term.kind = Kind::gap;
    if (a.shape || b.shape) term.kind = Kind::shapes, term.first = term.second = kNone;
    term.tolerance = problem_.tolerance_of(term, problem_.smaller_size(term), true);
    add(term, into);
  }

  void in_ball(Term term, Terms& into) {
    term.lower = -kInfinity, term.upper = body(term.b).radius - body(term.a).radius;
    term.first = 0, term.second = problem_.space;
    if (!body(term.a).box) return radial(term, into);
    term.kind = Kind::farthest;
    term.tolerance = tolerance_for(problem_.smaller_size(term));
    add(term, into);
  }

  void custom(const Statement& s, Terms& into) {
    const auto& [objects, lower, upper, call] = structure_.functions[s.first];
    const int count = static_cast<int>(lower.size()), dim = problem_.dim;
    const int width = static_cast<int>(objects.size()) / count;
    std::vector<int>& variables = callback_variables_.emplace_back();
    for (int row = 0; row < count; ++row) {
      Term term = begin(s.rule, Kind::custom, objects[row * width], kNone,
                        bound(lower[row], kNone, -kInfinity), bound(upper[row], kNone, kInfinity));
      term.nx = static_cast<double>(callbacks_.size()), term.ny = row;
      term.first = static_cast<int>(problem_.entries.size()), term.second = width * dim;
      for (int k = row * width * dim; k < (row + 1) * width * dim; ++k) {
        variables.push_back(problem_.variable(objects[k / dim], k % dim));
        problem_.entries.push_back({variables.back(), 0});
      }
      add(term, into);
    }
    callbacks_.push_back({problem_.start(variables), {}, {}, call});
  }

  void bound_callbacks() {
    const auto [lowest, highest] = problem_.hard_bounds();
    for (std::size_t k = 0; k < callbacks_.size(); ++k) {
      callbacks_[k].lowest = lowest(callback_variables_[k]);
      callbacks_[k].highest = highest(callback_variables_[k]);
    }
    problem_.callbacks = std::make_shared<std::vector<Callback>>(std::move(callbacks_));
  }

  // ---- Choices ----

  void choice(const Statement& s, Terms& into) {
    std::vector<Terms> options(s.second);
    const std::size_t nested = problem_.options.size();
    for (int k = 0; k < s.second; ++k) {
      for (const Statement& part : structure_.options[s.first + k]) state(part, options[k]);
      if (options[k].empty()) return problem_.options.resize(nested);  // it always holds
    }
    auto is_impossible = [](const Terms& option) {
      return !option[0].soft() && std::ranges::count(option, Kind::never, &Term::kind) > 0;
    };
    if (!std::ranges::all_of(options, is_impossible)) std::erase_if(options, is_impossible);
    if (options.size() == 1)
      return void(into.insert(into.end(), options[0].begin(), options[0].end()));

    Term term = begin(s.rule, Kind::choice, options[0][0].a, kNone, -kInfinity, kInfinity);
    term.first = static_cast<int>(problem_.options.size());
    term.second = static_cast<int>(options.size());
    term.tolerance = options[0][0].tolerance;
    for (Terms& option : options) {
      for (const Term& part : option) term.tolerance = std::min(term.tolerance, part.tolerance);
      problem_.options.push_back(std::move(option));
    }
    add(term, into);
  }

  Problem& problem_;
  const Structure& structure_;
  const Values& values_;
  std::vector<Origin>* origins_;
  Origin origin_{};              // of the terms being added
  std::vector<int> first_rows_;  // by matrix
  std::vector<Callback> callbacks_;
  std::vector<std::vector<int>> callback_variables_;
};

}  // namespace

Problem build(const std::shared_ptr<const Structure>& structure, const Values& values,
              std::vector<Origin>* origins) {
  Problem problem;
  problem.structure = structure;
  Builder(problem, values, origins).run();
  return problem;
}

std::optional<Term> restate(Problem& problem, const Values& values, const Origin& origin) {
  const std::vector<Term> terms = Builder(problem, values, nullptr).terms_of(*origin.statement);
  return origin.ordinal < std::ssize(terms) ? std::optional(terms[origin.ordinal]) : std::nullopt;
}

}  // namespace ontonet
