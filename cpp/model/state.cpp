#include "model/state.hpp"

#include "model/custom.hpp"
#include "runtime/parallel.hpp"

namespace ontonet {

void State::refresh() {
  if (problem.turning()) {
    right_.resize(problem.size());
    for (int object = 0; object < problem.size(); ++object) {
      right_[object] = turn(object) == 0 ? problem.bodies[object].right : direction(yaw(object));
    }
  }
  if (problem.callbacks) call_customs(*this);
}

std::vector<Bounds> State::bounds(double margin, const Context& context) const {
  std::vector<Bounds> boxes(problem.size());
  parallel_blocks(context, problem.size(), 16384, [&](int begin, int end) {
    for (int object = begin; object < end; ++object) {
      const Body& body = problem.bodies[object];
      const double skin = body.size < kInfinity ? margin * body.size : 0;  // a zone has no size
      boxes[object] = box_at(object, centre(object), skin);
    }
  });
  return boxes;
}

}  // namespace ontonet
