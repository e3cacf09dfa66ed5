// What a scene's rules say, apart from the numbers that they are applied to. A structure is made
// once, and then gives a problem for any values: see builder.hpp.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

// With d = n·(x_a − x_b) and r = reach_a·h_a + reach_b·h_b, `span` and `plane` say that
// lower ≤ d + r and d − r ≤ upper. b may be kNone.
enum class Verb : std::uint8_t {
  span,        // n is the axis `first`, or b's own if `in_frame`
  plane,       // n is (nx, ny), in plan
  difference,  // of a's coordinate `first` and b's coordinate `second`
  radial,      // the length of `second` coordinates from `first`, less b's
  gap,         // between the surfaces
  apart,       // by `lower`, unless the pair is exempt
  parted,      // the same, even if it is
  in_shape,    // in plan, a keeps off what b's shape leaves free of its box
  in_ball,     // a lies in ball b
  heading,     // a's yaw is b's plus nx, to within `upper` degrees
  bearing,     // a faces b, to within `upper` degrees
  whole,       // a's coordinate `first` is a multiple of nx
  never,       // a cannot be placed
  rows,        // the matrix `first`
  custom,      // the function `first`
  choice,      // one of `second` options from `first`
};

struct Statement {
  Verb verb;
  int a = kNone, b = kNone, first = 0, second = 0;
  double lower = -kInfinity, upper = kInfinity, nx = 0, ny = 0;
  std::int8_t reach_a = 0, reach_b = 0;
  bool in_frame = false;
  int lower_slot = kNone, upper_slot = kNone;  // among the parameters, in place of the bound
  int rule = kNone;
  std::uint8_t strip_a = 0, strip_b = 0;  // see Term
};

// lower ≤ A·x ≤ upper, over the N·dim coordinates. A row's entries are distinct, and not 0.
struct Matrix {
  struct Row {
    double lower, upper;
    int lower_slot, upper_slot;
    int end;  // of its entries
  };
  std::vector<Row> rows;
  std::vector<Entry> entries;

  // Closes a row of the entries since the last, in any order. Returns whether any are left.
  bool end_row(Row row);
  std::span<const Entry> entries_of(int row) const {
    return {entries.begin() + (row ? rows[row - 1].end : 0), entries.begin() + rows[row].end};
  }
};

struct Function {
  std::vector<int> objects;  // one row after another
  Vector lower, upper;
  Callback::Call call;
};

// A fixed box or shape that groups ignore.
struct Obstacle {
  Vec3 centre, half;
  double degrees;
  unsigned char open;  // see Body
  std::shared_ptr<const Shape> shape = {};
  int anchor_of = kNone;  // an object: it is then a point at that one's start
};

// A box in an object's own frame, which moves and turns with it.
struct Strip {
  Shape shape;
  Body body = {};
};

class Structure {
 public:
  // `locked` has a flag for each coordinate, `turns` for each object, and `classes` a number from 0
  // or kNone. Each may be empty.
  Structure(int count, int dim, int space, std::span<const bool> locked,
            std::span<const bool> turns, std::span<const int> classes);

  // Statements that follow belong to this rule.
  void begin_rule(int rule, double softness);
  void add(Statement statement);
  void add(Matrix matrix);
  void add(Function function);
  int add(const Obstacle& obstacle);  // returns its index among the objects
  void add(Room room);

  // `allowed` holds pairs of objects. A negative one, ~c, stands for class c, or for a set if c is
  // at least the number of objects. `sets` holds pairs of an object or a class, and a set with it.
  void add_group(std::span<const int> members, std::span<const int> allowed,
                 std::span<const int> sets, double gap);
  // The two may overlap. If a is `contained` in b, it may overlap whatever contains b too.
  void exempt(int a, int b, bool contained);

  // Opens `count` choices side by side. Within an option, the k-th call adds to choice k % count.
  void begin_choices(int count);
  void begin_option();
  void end_choices();

  // Until its end, `span`, `plane` and `apart` mean this strip where they name the object, and
  // leave out the pairs that are exempt.
  void begin_strip(int object, const Vec3& lower, const Vec3& upper);
  void end_strip() { stripped_ = kNone; }

  void finish();

  double softness_of(int rule) const { return rule == kNone ? 0 : softness_[rule]; }
  bool is_exempt(int a, int b) const { return std::ranges::binary_search(exempt_, pair_key(a, b)); }
  int label_of(int object) const;

  int count, dim, space;
  int parameters = 0;
  bool finished = false;
  std::vector<bool> locked, turns;
  std::vector<std::shared_ptr<const Shape>> shapes;  // by object, or empty
  std::vector<Statement> statements;
  std::vector<std::vector<Statement>> options;
  std::vector<Matrix> matrices;
  std::vector<Function> functions;
  std::vector<Obstacle> obstacles;
  std::vector<Group> groups;
  std::vector<Room> rooms;
  std::vector<std::vector<std::shared_ptr<Strip>>> strips;  // by object, or empty

 private:
  struct OpenChoices {
    std::vector<std::vector<std::vector<Statement>>> options;  // by choice, then option
    int calls = 0;
  };

  void note_slots(int lower, int upper) {
    parameters = std::max({parameters, lower + 1, upper + 1});
  }
  void exempt_nested();

  std::vector<int> classes_;
  std::vector<double> softness_;  // by rule
  std::vector<OpenChoices> open_;
  std::vector<std::uint64_t> exempt_;
  std::vector<std::pair<int, int>> containments_;
  int rule_ = kNone, stripped_ = kNone;
};

}  // namespace ontonet
