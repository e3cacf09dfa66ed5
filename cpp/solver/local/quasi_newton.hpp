// L-BFGS: the last few steps, and the changes of gradient that they caused, stand in for H⁻¹.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

class QuasiNewton {
 public:
  void forget() { count_ = 0; }

  template <class Step, class Change>
  void remember(const Step& step, const Change& change) {
    Memory& slot = memories_[next_];
    slot.step = step.template cast<float>(), slot.change = change.template cast<float>();
    slot.curvature = slot.step.dot(slot.change);
    if (!(slot.curvature > 0)) return void(count_ = std::min(count_, kDepth - 1));
    next_ = (next_ + 1) % kDepth, count_ = std::min(count_ + 1, kDepth);
  }

  // The two-loop recursion, starting from a multiple of the diagonal `inverse`.
  template <class Gradient>
  const Eigen::VectorXf& direction(const Gradient& gradient, const Eigen::VectorXf& inverse) {
    float shares[kDepth];
    direction_ = -gradient.template cast<float>();
    for (int age = 0; age < count_; ++age) {
      shares[age] = at(age).step.dot(direction_) / at(age).curvature;
      direction_ -= shares[age] * at(age).change;
    }
    const float scale = count_ ? at(0).curvature / at(0).change.cwiseAbs2().dot(inverse) : 0.5f;
    direction_.array() *= scale * inverse.array();
    for (int age = count_; age-- > 0;) {
      direction_ +=
          (shares[age] - at(age).change.dot(direction_) / at(age).curvature) * at(age).step;
    }
    return direction_;
  }

 private:
  // Single precision is enough for a direction, and twice as fast.
  struct Memory {
    Eigen::VectorXf step, change;
    float curvature;
  };
  static constexpr int kDepth = 5;
  const Memory& at(int age) const { return memories_[(next_ + kDepth - 1 - age) % kDepth]; }

  Memory memories_[kDepth];
  int next_ = 0, count_ = 0;
  Eigen::VectorXf direction_;
};

}  // namespace ontonet
