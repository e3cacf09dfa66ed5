#include "model/builder.hpp"

#include <stdexcept>

#include "model/order.hpp"

namespace ontonet {
namespace {

double radians(double degrees) { return std::remainder(degrees, 360) * kPi / 180; }

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

Body make_body(int id, const Vec3& half, double radius, double degrees, double point_size) {
  Body body{.half = half, .radius = radius, .yaw = radians(degrees), .id = id};
  body.right = direction(body.yaw);
  body.box = half.maxCoeff() > 0;
  body.size = body.box ? 2 * (half.array() > 0).select(half, kInfinity).minCoeff()
                       : (radius > 0 ? 2 * radius : point_size);
  // A body without corners turns for nothing; a short arm makes that nearly so for the solvers.
  body.arm = std::max(half.head<2>().norm(), body.size / 100);
  return body;
}

}  // namespace

Builder::Builder(const Objects& objects) : state_spacing_(objects.state_spacing) {
  const auto count = objects.positions.rows(), dim = objects.positions.cols();
  const int extents = std::min(objects.space, 3);
  require(objects.space >= 1 && objects.space <= dim && objects.sizes.cols() == extents &&
              objects.mobility.cols() == dim && count * (dim + 1) < kFirstLabel,
          "the objects' arrays have the wrong widths");
  for (auto rows : {objects.mobility.rows(), objects.sizes.rows(), objects.radii.size(),
                    objects.yaw.size(), objects.turn_mobility.size(), objects.classes.size()}) {
    require(rows == count, "the objects' arrays differ in length");
  }
  Problem& p = problem_;
  p.shared = shared_;
  p.dim = static_cast<int>(dim), p.space = objects.space;
  p.stride = p.dim + (objects.turn_mobility.array() > 0).any();
  p.start.setZero(count * p.stride), p.mobility.setZero(count * p.stride);
  Eigen::Map<Table> start(p.start.data(), count, p.stride),
      mobility(p.mobility.data(), count, p.stride);
  start.leftCols(dim) = objects.positions;
  mobility.leftCols(dim) = objects.mobility;
  if (p.turning()) mobility.col(dim) = objects.turn_mobility;
  shared_->rounding =
      16 * std::numeric_limits<double>::epsilon() * p.start.lpNorm<Eigen::Infinity>();

  p.bodies.reserve(count);
  for (int i = 0; i < count; ++i) {
    Vec3 half = Vec3::Zero();
    half.head(extents) = objects.sizes.row(i) / 2;
    double radius = objects.radii[i];
    if (p.space == 1) half.x() += std::exchange(radius, 0);  // on a line, a ball is a box
    Body& body = p.bodies.emplace_back(make_body(i, half, radius, objects.yaw[i], objects.spacing));
    body.label = objects.classes[i] < 0 ? kNone : label(objects.classes[i]);
    body.turns = objects.turn_mobility[i] > 0;
    body.fixed = mobility.row(i).maxCoeff() == 0;
  }
}

void Builder::begin_rule(int rule, double softness) { rule_ = rule, softness_ = softness; }

int Builder::obstacle(const Vec3& centre, const Vec3& half, double degrees) {
  const int index = problem_.size();
  Body& body = problem_.bodies.emplace_back(make_body(index, half, 0, degrees, kInfinity));
  body.fixed = body.box = true;
  obstacles_.emplace_back(centre, index);
  return index;
}

int Builder::coordinate(int axis) const {
  require(axis >= 0 && axis < problem_.dim, "no such coordinate");
  return axis;
}

Term Builder::begin_term(Kind kind, int a, int b, double lower, double upper) {
  require(a >= 0 && a < problem_.size() && b >= kNone && b < problem_.size(), "no such object");
  if (!open_.empty()) ++open_.back().calls;
  const double size = std::min(problem_.bodies[a].size, problem_.bodies[b == kNone ? a : b].size);
  return {.lower = lower,
          .upper = upper,
          .softness = softness_,
          .a = a,
          .b = b,
          .rule = rule_,
          .tolerance = problem_.tolerance(size),
          .kind = kind};
}

void Builder::add(const Term& term) {
  if (term.lower > term.upper) {  // solvers meet a contradiction as two terms, never as one
    Term low = term, high = term;
    low.upper = kInfinity, high.lower = -kInfinity;
    add(low), add(high);
  } else if (term.lower == -kInfinity && term.upper == kInfinity && term.kind != Kind::choice) {
    return;
  } else if (open_.empty()) {
    problem_.terms.push_back(term);
  } else {
    auto& [options, calls] = open_.back();
    auto& choice = options[(calls - 1) % options.size()];
    require(!choice.empty(), "a choice has no open option");
    choice.back().push_back(term);
  }
}

void Builder::span(int a, int b, int axis, double lower, double upper, int reach_a, int reach_b,
                   bool in_frame) {
  if (coordinate(axis) < std::min(problem_.space, 2)) {
    return plane(a, b, axis == 0, axis == 1, lower, upper, reach_a, reach_b, in_frame);
  }
  if (axis >= problem_.space) return difference(a, axis, b, axis, lower, upper);
  Term term = begin_term(Kind::difference, a, b, lower, upper);
  auto height = [&](int i) { return problem_.bodies[i].half.z() + problem_.bodies[i].radius; };
  const double reach = reach_a * height(a) + (b == kNone ? 0 : reach_b * height(b));
  term.lower -= reach, term.upper += reach;
  term.first = term.second = axis;
  add(term);
}

void Builder::plane(int a, int b, double nx, double ny, double lower, double upper, int reach_a,
                    int reach_b, bool in_frame) {
  Term term = begin_term(Kind::plane, a, b, lower, upper);
  require(b != kNone || !in_frame, "a frame needs an object");
  term.in_frame = in_frame && problem_.turns(b);
  Vec2 normal(nx, ny);
  if (in_frame && !term.in_frame) {
    normal = nx * problem_.bodies[b].right + ny * perpendicular(problem_.bodies[b].right);
  }
  term.nx = normal.x(), term.ny = normal.y();

  // Folds a reach that cannot change into the bounds, and returns what is left to count.
  auto fold = [&](int object, int factor, bool own_frame) -> std::int8_t {
    const Body& body = problem_.bodies[object];
    if (body.box && !own_frame && (body.turns || term.in_frame))
      return static_cast<std::int8_t>(factor);
    const double length =
        body.radius + reach(body.half, own_frame ? Vec2::UnitX() : body.right, normal).length;
    term.lower -= factor * length, term.upper += factor * length;
    return 0;
  };
  term.reach_a = fold(a, reach_a, false);
  if (b != kNone) term.reach_b = fold(b, reach_b, term.in_frame);
  if (term.reach_a == 0 && term.reach_b == 0) return add_straight(term, normal);

  Term mirrored = term;
  mirrored.nx *= -1, mirrored.ny *= -1, mirrored.lower = -term.upper;
  term.upper = mirrored.upper = kInfinity;
  add_corners(term), add_corners(mirrored);
}

void Builder::add_straight(Term term, const Vec2& normal) {
  if (!term.in_frame && normal.x() * normal.y() == 0) {
    term.kind = Kind::difference;
    term.first = term.second = coordinate(normal.y() != 0);
    if (normal.sum() < 0) term.lower = -std::exchange(term.upper, -term.lower);
  }
  add(term);
}

// A face that must stay clear becomes two smooth terms, one for each of its corners.
void Builder::add_corners(Term term) {
  const bool split_a = term.reach_a < 0 && !term.soft(), split_b = term.reach_b < 0 && !term.soft();
  for (int corner_a = -split_a; corner_a <= split_a; corner_a += 2) {
    for (int corner_b = -split_b; corner_b <= split_b; corner_b += 2) {
      term.corner_a = static_cast<std::int8_t>(corner_a);
      term.corner_b = static_cast<std::int8_t>(corner_b);
      add(term);
    }
  }
}

void Builder::difference(int a, int axis_a, int b, int axis_b, double lower, double upper) {
  Term term = begin_term(Kind::difference, a, b, lower, upper);
  term.first = coordinate(axis_a), term.second = coordinate(axis_b);
  require(a != b || axis_a != axis_b, "a coordinate is compared with itself");
  if (axis_a >= problem_.space) term.tolerance = problem_.tolerance(state_spacing_);
  add(term);
}

void Builder::radial(int a, int b, int first, int count, double lower, double upper) {
  Term term = begin_term(Kind::radial, a, b, lower > 0 ? lower : -kInfinity, upper);
  term.first = coordinate(first), term.second = coordinate(first + count - 1) + 1 - first;
  require(count > 0, "a block is empty");
  if (first >= problem_.space) term.tolerance = problem_.tolerance(state_spacing_);
  if (term.lower < 0 && upper <= 0 && !term.soft()) {  // a length has no gradient at 0
    term.kind = Kind::difference, term.lower = -upper;
    for (int axis = first; axis < first + count; ++axis) term.first = term.second = axis, add(term);
  } else {
    add(term);
  }
}

void Builder::gap(int a, int b, double lower, double upper) {
  require(a >= 0 && b >= 0 && std::max(a, b) < problem_.size(), "no such object");
  const Body &one = problem_.bodies[a], &other = problem_.bodies[b];
  const double radii = one.radius + other.radius;
  if (!one.box && !other.box) return radial(a, b, 0, problem_.space, lower + radii, upper + radii);
  add(begin_term(Kind::gap, a, b, lower, upper));
}

void Builder::apart(int a, int b, double gap) {
  require(b != kNone, "no such object");
  problem_.keep_apart(begin_term(Kind::apart, a, b, gap, kInfinity),
                      [&](const Term& term) { add(term); });
}

void Builder::in_ball(int a, int b) {
  require(a >= 0 && b >= 0 && std::max(a, b) < problem_.size(), "no such object");
  const double room = problem_.bodies[b].radius - problem_.bodies[a].radius;
  if (!problem_.bodies[a].box) return radial(a, b, 0, problem_.space, 0, room);
  add(begin_term(Kind::farthest, a, b, -kInfinity, room));
}

void Builder::heading(int a, int b, double degrees, double leeway) {
  Term term = begin_term(Kind::heading, a, b, 0, 0);
  term.nx = radians(degrees);
  term.upper = problem_.bodies[a].size * leeway * kPi / 180, term.lower = -term.upper;
  add(term);
}

void Builder::bearing(int a, int b, double leeway) {
  require(b != kNone, "no such object");
  Term term = begin_term(Kind::bearing, a, b, 0, 0);
  term.upper = problem_.bodies[a].size * leeway * kPi / 180, term.lower = -term.upper;
  add(term);
}

void Builder::linear(const Indices& starts, const Indices& columns, const Vector& values,
                     const Vector& lower, const Vector& upper) {
  const int dim = problem_.dim;
  require(starts.size() == lower.size() + 1 && lower.size() == upper.size() &&
              columns.size() == values.size(),
          "the matrix's arrays differ in length");
  require(columns.size() == 0 ||
              (columns.minCoeff() >= 0 && columns.maxCoeff() / dim < problem_.size()),
          "no such column");
  for (int row = 0; row < lower.size(); ++row) {
    const int first = starts[row], count = starts[row + 1] - first;
    require(first >= 0 && count > 0 && first + count <= columns.size(), "a row is empty");
    const int* column = &columns[first];
    const auto coefficients = values.segment(first, count);
    if (count <= 2 && coefficients.cwiseAbs().isOnes(0) &&
        (count == 1 ? coefficients[0] > 0 : coefficients.sum() == 0)) {
      const int plus = coefficients[0] > 0 ? column[0] : column[1];
      const int minus = count == 1 ? kNone : column[0] + column[1] - plus;
      difference(plus / dim, plus % dim, minus < 0 ? kNone : minus / dim, std::max(minus, 0) % dim,
                 lower[row], upper[row]);
      continue;
    }
    Term term = begin_term(Kind::linear, column[0] / dim, kNone, lower[row], upper[row]);
    term.first = static_cast<int>(problem_.entries.size()), term.second = count;
    double size = kInfinity;
    for (int k = 0; k < count; ++k) {
      const int object = column[k] / dim, axis = column[k] % dim;
      problem_.entries.push_back({problem_.variable(object, axis), coefficients[k]});
      size = std::min(size, axis < problem_.space ? problem_.bodies[object].size : state_spacing_);
    }
    term.tolerance = static_cast<float>(problem_.tolerance(size) * coefficients.norm());
    add(term);
  }
}

void Builder::custom(const Indices& objects, Callback callback, const Vector& lower,
                     const Vector& upper) {
  require(callback.rows > 0 && objects.size() > 0 && objects.size() % callback.rows == 0 &&
              lower.size() == callback.rows && upper.size() == callback.rows,
          "the function's arrays differ in length");
  require(objects.minCoeff() >= 0 &&
              (objects.maxCoeff() + 1) * std::int64_t{problem_.stride} <= problem_.start.size(),
          "no such object");
  const int width = static_cast<int>(objects.size()) / callback.rows, dim = problem_.dim;
  callback.inputs.resize(objects.size() * dim);
  for (int row = 0; row < callback.rows; ++row) {
    Term term = begin_term(Kind::custom, objects[row * width], kNone, lower[row], upper[row]);
    term.nx = static_cast<double>(shared_->callbacks.size()), term.ny = row;
    term.first = static_cast<int>(problem_.entries.size()), term.second = width * dim;
    for (int k = row * width * dim; k < (row + 1) * width * dim; ++k) {
      const int variable = problem_.variable(objects[k / dim], k % dim);
      problem_.entries.push_back({variable, 0});
      callback.inputs[k] = problem_.start[variable];
    }
    add(term);
  }
  shared_->callbacks.push_back(std::move(callback));
}

void Builder::spacing(const Indices& members, const Indices& allowed, double gap) {
  Group spacing{rule_, gap, softness_, std::vector<bool>(problem_.size()), {}};
  for (int member : members) spacing.members.at(member) = true;
  auto tag = [&](int entry) { return entry < 0 ? label(~entry) : entry; };
  for (int k = 0; k + 1 < allowed.size(); k += 2) {
    spacing.allowed.push_back(pair_key(tag(allowed[k]), tag(allowed[k + 1])));
  }
  shared_->widest_gap = std::max(shared_->widest_gap, gap);
  shared_->groups.push_back(std::move(spacing));
}

void Builder::exempt(int a, int b) { exempt_.push_back(pair_key(a, b)); }

void Builder::begin_choices(int count) {
  require(count > 0, "no choices");
  open_.emplace_back().options.resize(count);
}

void Builder::begin_option() {
  require(!open_.empty(), "no open choice");
  for (auto& choice : open_.back().options) choice.emplace_back();
  open_.back().calls = 0;
}

void Builder::end_choices() {
  require(!open_.empty(), "no open choice");
  OpenChoices closed = std::move(open_.back());
  open_.pop_back();
  for (auto& options : closed.options) {
    require(!options.empty(), "a choice has no option");
    if (std::ranges::any_of(options, [](const auto& option) { return option.empty(); })) {
      if (!open_.empty()) ++open_.back().calls;
      continue;  // an empty option always holds
    }
    Term term = begin_term(Kind::choice, options[0][0].a, kNone, -kInfinity, kInfinity);
    term.first = static_cast<int>(problem_.options.size()),
    term.second = static_cast<int>(options.size());
    for (auto& option : options) {
      for (const Term& part : option) term.tolerance = std::min(term.tolerance, part.tolerance);
      problem_.options.push_back(std::move(option));
    }
    auto share_tolerance = [&](auto& self, const Term& choice) -> void {
      for (int k = choice.first; k < choice.first + choice.second; ++k) {
        for (Term& part : problem_.options[k]) {
          part.tolerance = term.tolerance;
          if (part.kind == Kind::choice) self(self, part);
        }
      }
    };
    share_tolerance(share_tolerance, term);
    add(term);
  }
}

Problem Builder::finish() {
  Problem& p = problem_;
  require(open_.empty(), "a choice is still open");
  p.start.conservativeResizeLike(Vector::Zero(p.size() * p.stride));
  p.mobility.conservativeResizeLike(Vector::Zero(p.size() * p.stride));
  for (const auto& [centre, index] : obstacles_) {
    p.start.segment(p.variable(index, 0), std::min(p.space, 3)) = centre.head(std::min(p.space, 3));
  }
  for (Group& spacing : shared_->groups) {
    spacing.members.resize(p.size());
    if (std::ranges::count(spacing.members, false) == 0) spacing.members.clear();
    spacing.allowed.insert(spacing.allowed.end(), exempt_.begin(), exempt_.end());
    std::ranges::sort(spacing.allowed);
  }
  // Between turned boxes a gap is measured along face normals, which reaches further at corners.
  if (!std::ranges::all_of(p.bodies, &Body::upright)) shared_->widest_gap *= std::numbers::sqrt2;
  p.classify();
  p = in_local_order(std::move(p));
  p.find_chain();
  return std::move(p);
}

}  // namespace ontonet
