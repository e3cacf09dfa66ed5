// Places labels on a grid, off the ink and off each other.
//
// What makes a labelling easy to read is not a sum of squared moves: it is short leaders, which
// cross neither each other nor other labels. So this method has its own cost. Each label takes its
// best free place in turn; then a few at a time are lifted and placed again, if that costs less.
#pragma once

#include "geometry/segment.hpp"
#include "runtime/control.hpp"
#include "solver/labels/bitmap.hpp"

namespace ontonet::labels {

// Lengths are in cells.
struct Label {
  Box2 text;    // where it is now
  Vec2 anchor;  // what it names
};

enum class Fate : std::uint8_t { clear, on_ink, no_place };

struct Place {
  Cell move = Cell::Zero();
  Fate fate = Fate::no_place;
};

struct Sheet {
  Cell size;
  Bitmap ink;
  Vec2 margin;     // round each text
  double longest;  // leader. If that is infinite, a label lies on ink rather than nowhere
};

// Where room is short, earlier labels get it.
std::vector<Place> place(const Sheet& sheet, std::span<const Label> labels, Control& control);

}  // namespace ontonet::labels
