// One run of training. Its loss is one of
//
//   cross-entropy   −log Σ_{c ∈ label} softmax(scores + offsets)_c, with label smoothing
//   sigmoid         the sum over the outputs in a row's scope of each one's own cross-entropy
//   distillation    ½ · mean((scores − the first network's scores)²)
//
// plus the zip's λ(t)/2 · (‖W − I‖² + 0.05‖b‖²) on the top block, and a proximal group lasso.
#pragma once

#include <optional>

#include "network/crew.hpp"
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
  float table_rate;  // of AdaGrad, for sparse features; it cools as `rate` does
  int group;         // outputs that compete at a time; 0 for all
  int threads;       // they change no bit of the result
};

// What a run learns from. The arrays must outlive it.
struct Lesson {
  std::span<const int> draws;          // the source of each sample of each step
  std::span<const int> labels;         // by source
  std::span<const int> label_starts;   // a label is a set of outputs,
  std::span<const int> label_outputs;  // in compressed rows
  std::span<const float> offsets;      // by output; −∞ leaves it out of the loss
  std::span<const float> paces;        // by output: a factor on its rate
  std::span<const int> groups;    // the outputs of each equal round of the steps, in rising order
  std::span<const float> scopes;  // rows of 0 or 1, by output. With any, the loss is the sigmoid,
  std::span<const int> scope_of;  // and each source has one
  std::span<const float> keeps;   // random factors on the top block, for dropout
};

// Which weights of a layer may change. Runs of equal rows are stored once.
struct Mask {
  Mask(std::span<const bool> open, int rows, int columns);
  Mask(const Mask& whole, std::span<const int> columns);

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

  const Buffer& layer(int index);
  int depth() const { return network_.depth(); }
  int step() const { return step_; }
  float pressure() const;      // λ(t)
  float off_identity() const;  // ‖W − I‖ / √n, over the top block's open neurons

 private:
  // With groups, the head and its moments hold only the columns of the present one.
  struct WholeHead {
    Buffer weights, means, squares;
    Mask mask;
  };

  void require_fit(const Network& network) const;
  Network narrowed(Network network);
  void enter_round(int round);
  void exchange_group(bool back);
  float cooled() const;
  float rate() const { return settings_.rate * cooled(); }
  void take_step(Crew& crew);
  void find_slopes(int first, int samples);
  Eigen::Map<const Eigen::ArrayXf> keeps(int sample) const;
  std::span<const int> label_of(int source) const;
  void cross_entropy(int sample, int source);
  void sigmoid(int sample, int source);
  void backward(int layer, int first_sample, int samples);
  void update(int layer, int first_row, int rows);
  void update_table(int table);
  void shrink_neurons();

  std::vector<Mask> masks_;
  Sampler sampler_;
  Lesson lesson_;
  TrainSettings settings_;
  std::optional<WholeHead> whole_;
  Network network_;
  Pass pass_;
  std::optional<Network> teacher_;
  std::optional<Pass> teacher_pass_;
  std::vector<Buffer> slopes_;                 // of the loss, by each layer's sums
  std::vector<Buffer> means_, squares_;        // Adam's moments
  Buffer slopes_across_, product_across_;      // transposed, for the backward product
  std::vector<Eigen::ArrayXf> table_squares_;  // AdaGrad's sums, one for each feature
  std::vector<int> group_, places_;  // the outputs in the head; by output, its column or −1
  Eigen::ArrayXf offsets_, uniform_;
  int round_ = -1, step_ = 0, end_ = 0;
  float cooling_steps_ = 0;
};

}  // namespace ontonet
