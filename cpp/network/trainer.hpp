// One run of training. Its loss is one of
//
//   cross-entropy   −log Σ_{c ∈ label} softmax(scores + offsets)_c, with label smoothing
//   distillation    ½ · mean((scores − the first network's scores)²)
//
// plus the zip's λ(t)/2 · (‖W − I‖² + 0.05‖b‖²) on the top block, and a proximal group lasso.
#pragma once

#include <optional>

#include "network/network.hpp"
#include "network/sampler.hpp"
#include "runtime/control.hpp"

namespace ontonet {

struct TrainSettings {
  int batch;
  bool adam;         // AdamW, or else SGD
  float rate;        // falls linearly to 0 over the last `cooling` share of the steps
  float cooling;     //
  float decay;       // of weights, not of biases
  float clip;        // of each entry of the gradient
  float smoothing;   //
  bool distil;       //
  float identity;    // λ(t) = identity · min(1, t / ramp)²
  int ramp;          //
  bool hard;         // the top block gets no gradient but the penalty's
  float functional;  // cooling begins at once when ‖W − I‖ / √n is below this
  float lasso;       // in units of the largest step that Adam takes
  int spared;        // the strongest neurons go unpenalised
};

// What a run learns from. The arrays must outlive it.
struct Lesson {
  std::span<const int> draws;          // the source of each sample of each step
  std::span<const int> labels;         // by source
  std::span<const int> label_starts;   // a label is a set of outputs,
  std::span<const int> label_outputs;  // in compressed rows
  std::span<const float> offsets;      // by output; −∞ leaves it out of the loss
};

// Which weights of a layer may change. Runs of equal rows are stored once.
struct Mask {
  Mask(std::span<const bool> open, int rows, int columns);

  Buffer patterns;
  std::vector<const float*> of_row;
  int first;  // no column before it is open
};

class Trainer {
 public:
  Trainer(Network network, std::vector<Mask> masks, Sampler sampler, const Lesson& lesson,
          const TrainSettings& settings);

  // Takes up to that many more steps, and tells whether any are left.
  bool run(int steps, Control& control);

  const Network& network() const { return network_; }
  int step() const { return step_; }
  float pressure() const;      // λ(t)
  float off_identity() const;  // ‖W − I‖ / √n, over the top block's open neurons

 private:
  float rate() const;
  void take_step();
  void cross_entropy(int sample, int label);
  void backward(int layer);
  void update(int layer);
  void shrink_neurons();

  Network network_;
  std::vector<Mask> masks_;
  Sampler sampler_;
  Lesson lesson_;
  TrainSettings settings_;
  Pass pass_;
  std::optional<Network> teacher_;
  std::optional<Pass> teacher_pass_;
  std::vector<Buffer> slopes_;             // of the loss, by each layer's sums
  std::vector<Buffer> means_, squares_;    // Adam's moments
  Buffer slopes_across_, product_across_;  // transposed, for the backward product
  Eigen::ArrayXf uniform_, odds_;
  int step_ = 0, end_ = 0;
  float cooling_steps_ = 0;
};

}  // namespace ontonet
