#include "model/structure.hpp"

#include "runtime/groups.hpp"
#include "runtime/require.hpp"

namespace ontonet {
namespace {

constexpr int kFirstLabel = 1 << 30;  // above every id
constexpr std::size_t kMostExemptions = 20'000'000;

}  // namespace

bool Matrix::end_row(Row row) {
  const auto first = entries.begin() + (rows.empty() ? 0 : rows.back().end);
  if (!std::ranges::is_sorted(first, entries.end(), {}, &Entry::variable))
    std::ranges::stable_sort(first, entries.end(), {}, &Entry::variable);
  auto kept = first;
  for (auto next = first; next != entries.end();) {
    Entry sum = *next;
    while (++next != entries.end() && next->variable == sum.variable)
      sum.coefficient += next->coefficient;
    if (sum.coefficient != 0) *kept++ = sum;
  }
  const bool any = kept != first;
  entries.erase(kept, entries.end());
  require(entries.size() < kFirstLabel, "a matrix may have at most a billion entries");
  row.end = static_cast<int>(entries.size());
  rows.push_back(row);
  return any;
}

Structure::Structure(int objects, int width, int axes, std::span<const bool> locks,
                     std::span<const bool> turning, std::span<const int> classes)
    : count(objects),
      dim(width),
      space(axes),
      locked(locks.begin(), locks.end()),
      turns(turning.begin(), turning.end()),
      classes_(classes.begin(), classes.end()) {
  require(count >= 0 && space >= 1 && space <= dim && count * (dim + 1.0) < kFirstLabel,
          "the objects' arrays have the wrong widths");
  auto fits = [](const auto& list, int size) { return list.empty() || std::ssize(list) == size; };
  require(fits(locked, count * dim) && fits(turns, count) && fits(classes_, count),
          "the objects' arrays differ in length");
  if (std::ranges::count(turns, true) == 0) turns.clear();
  statements.reserve(32);
}

int Structure::label_of(int object) const {
  return classes_.empty() || classes_[object] < 0 ? kNone : kFirstLabel + classes_[object];
}

void Structure::begin_rule(int rule, double softness) {
  require(rule >= kNone && rule < kFirstLabel && softness >= 0, "no such rule");
  if ((rule_ = rule) == kNone) return;
  softness_.resize(std::max<std::size_t>(softness_.size(), rule + 1));
  softness_[rule] = softness;
}

void Structure::add(Statement statement) {
  const auto& [verb, a, b, first, second, lower, upper, nx, ny, reach_a, reach_b, in_frame,
               lower_slot, upper_slot, rule, strip_a, strip_b] = statement;
  auto is_axis = [&](int axis) { return axis >= 0 && axis < dim; };
  require(!finished, "the structure is finished");
  if (verb < Verb::rows) {
    const bool paired = in_frame || verb == Verb::gap || verb == Verb::apart ||
                        verb == Verb::parted || verb == Verb::in_shape || verb == Verb::in_ball ||
                        verb == Verb::bearing;
    const bool placed = verb == Verb::apart || verb == Verb::radial;
    const int others = count + (placed ? static_cast<int>(obstacles.size()) : 0);
    require(a >= 0 && a < count && b >= (paired ? 0 : kNone) && b < others, "no such object");
    require(is_axis(first) &&
                (verb == Verb::radial ? second > 0 && second <= dim - first : is_axis(second)),
            "no such coordinate");
    require(verb != Verb::whole || nx > 0, "a step must be positive");
    require(verb != Verb::plane || space > 1, "a plane needs two dimensions");
    require(verb != Verb::difference || a != b || first != second,
            "a coordinate is compared with itself");
  }
  note_slots(lower_slot, upper_slot);
  statement.rule = rule_;
  if (stripped_ != kNone && verb != Verb::choice) {
    require((verb == Verb::span || verb == Verb::plane || verb == Verb::apart) &&
                (a == stripped_ || (b == stripped_ && in_frame)),
            "a strip cannot take part in that");
    (a == stripped_ ? statement.strip_a : statement.strip_b) =
        static_cast<std::uint8_t>(strips[stripped_].size());
  }
  if (open_.empty()) return statements.push_back(statement);
  auto& [choices, calls] = open_.back();
  auto& choice = choices[calls++ % choices.size()];
  require(!choice.empty(), "a choice has no open option");
  choice.back().push_back(statement);
}

void Structure::add(Matrix matrix) {
  for (const Entry& entry : matrix.entries)
    require(entry.variable >= 0 && entry.variable < count * dim, "no such column");
  for (const Matrix::Row& row : matrix.rows) note_slots(row.lower_slot, row.upper_slot);
  if (count == 0) return;
  add({.verb = Verb::rows, .first = static_cast<int>(matrices.size())});
  matrices.push_back(std::move(matrix));
}

void Structure::add(Function function) {
  const auto rows = function.lower.size();
  require(rows > 0 && function.upper.size() == rows && !function.objects.empty() &&
              function.objects.size() % rows == 0,
          "the function's arrays differ in length");
  for (int object : function.objects) require(object >= 0 && object < count, "no such object");
  add({.verb = Verb::custom, .first = static_cast<int>(functions.size())});
  functions.push_back(std::move(function));
}

int Structure::add(const Obstacle& obstacle) {
  require(obstacle.anchor_of >= kNone && obstacle.anchor_of < count, "no such object");
  obstacles.push_back(obstacle);
  return count + static_cast<int>(obstacles.size()) - 1;
}

void Structure::add(Room room) {
  room.rule = rule_;
  if (open_.empty() && softness_of(rule_) == 0) rooms.push_back(std::move(room));
}

void Structure::add_group(std::span<const int> members, std::span<const int> allowed,
                          std::span<const int> sets, double gap) {
  require(open_.empty(), "a group cannot be an option");
  Group group{rule_, gap, softness_of(rule_), std::vector<bool>(count), {}, {}};
  for (int member : members) group.members.at(member) = true;
  auto tag = [&](int entry) { return entry < 0 ? kFirstLabel + ~entry : entry; };
  for (std::size_t k = 0; k + 1 < allowed.size(); k += 2)
    group.allowed.push_back(pair_key(tag(allowed[k]), tag(allowed[k + 1])));
  for (std::size_t k = 0; k + 1 < sets.size(); k += 2)
    group.sets.push_back({tag(sets[k]), tag(sets[k + 1])});
  std::ranges::sort(group.sets, {}, &Group::Membership::member);
  groups.push_back(std::move(group));
}

void Structure::begin_strip(int object, const Vec3& lower, const Vec3& upper) {
  require(object >= 0 && object < count && space > 1 && space < 4, "no such object");
  strips.resize(count);
  require(strips[object].size() < 255, "an object may have at most 255 strips");
  const std::vector<Vec2> corners{
      lower.head<2>(), {upper.x(), lower.y()}, upper.head<2>(), {lower.x(), upper.y()}};
  const Shape shape({Piece{corners, lower.z(), upper.z()}}, corners, 0, nullptr);
  Strip& strip = *strips[object].emplace_back(std::make_shared<Strip>(Strip{shape}));
  strip.body = {.half = shape.half, .shape = &strip.shape, .size = shape.size, .box = true};
  stripped_ = object;
}

void Structure::exempt(int a, int b, bool contained) {
  require(std::min(a, b) >= 0 && std::max(a, b) < count, "no such object");
  exempt_.push_back(pair_key(a, b));
  if (contained) containments_.emplace_back(a, b);
}

void Structure::begin_choices(int number) {
  require(number > 0, "no choices");
  open_.emplace_back().options.resize(number);
}

void Structure::begin_option() {
  require(!open_.empty(), "no open choice");
  for (auto& choice : open_.back().options) choice.emplace_back();
  open_.back().calls = 0;
}

void Structure::end_choices() {
  require(!open_.empty(), "no open choice");
  OpenChoices closed = std::move(open_.back());
  open_.pop_back();
  for (auto& choice : closed.options) {
    require(!choice.empty(), "a choice has no option");
    add({.verb = Verb::choice,
         .first = static_cast<int>(options.size()),
         .second = static_cast<int>(choice.size())});
    std::ranges::move(choice, std::back_inserter(options));
  }
}

void Structure::exempt_nested() {
  const Groups<> containers(count, [&](auto&& add) {
    for (auto [inner, outer] : containments_) add(inner, outer);
  });
  std::vector<int> seen_from(count, kNone), reached;
  for (int inner = 0; inner < count; ++inner) {
    reached.assign(containers[inner].begin(), containers[inner].end());
    for (int outer : reached) seen_from[outer] = inner;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      for (int outer : containers[reached[next]]) {
        if (std::exchange(seen_from[outer], inner) == inner) continue;
        reached.push_back(outer), exempt_.push_back(pair_key(inner, outer));
      }
    }
    require(exempt_.size() <= kMostExemptions + containments_.size(),
            "containers are nested into more than the limit of 20,000,000 pairs");
  }
}

void Structure::finish() {
  require(open_.empty() && !finished, "a choice is still open");
  finished = true;
  if (!containments_.empty()) exempt_nested();
  std::ranges::sort(exempt_);
  for (Group& group : groups) {
    group.members.resize(count + obstacles.size());
    if (std::ranges::count(group.members, false) == 0) group.members.clear();
    group.allowed.insert(group.allowed.end(), exempt_.begin(), exempt_.end());
    std::ranges::sort(group.allowed);
  }
}

}  // namespace ontonet
