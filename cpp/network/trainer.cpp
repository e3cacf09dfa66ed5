#include "network/trainer.hpp"

#include <cmath>
#include <stdexcept>

namespace ontonet {
namespace {

using simd::padd, simd::pmadd, simd::pmul, simd::psub;

constexpr float kMeanMemory = 0.9f, kSquareMemory = 0.999f, kEpsilon = 1e-8f;
constexpr float kBiasPull = 0.05f;
constexpr int kZipCheck = 25;  // steps between looks at the top block

bool all_below(std::span<const int> values, std::ptrdiff_t end) {
  return std::ranges::all_of(values, [&](int value) { return value >= 0 && value < end; });
}

Network copy(const Network& network) {
  std::vector<Buffer> layers;
  for (const Buffer& layer : network.layers) {
    std::copy_n(layer.data, layer.rows * layer.stride,
                layers.emplace_back(layer.rows, layer.columns).data);
  }
  return {std::move(layers), network.leak};
}

// Turns a packet of a layer's gradient into its new weights.
struct Update {
  Rows weights, means, squares;
  const float* const* open;
  bool adam, penalised, hard;
  float step, epsilon;  // with Adam's bias corrections folded in
  float decay, clip, pull;

  EIGEN_ALWAYS_INLINE void operator()(int row, int column, Packet gradient) const {
    const std::ptrdiff_t at = row * weights.stride + column;
    const Packet weight = load(weights.data + at);
    if (penalised) {
      const Packet columns = simd::plset<Packet>(static_cast<float>(column + 1));
      const Packet identity = simd::pand(simd::pcmp_eq(columns, splat(row)), splat(1));
      gradient = pmadd(splat(row == 0 ? kBiasPull * pull : pull), psub(weight, identity),
                       hard ? splat(0) : gradient);
    }
    gradient = simd::pmin(simd::pmax(gradient, splat(-clip)), splat(clip));
    if (adam) {
      const Packet mean =
          pmadd(splat(kMeanMemory), psub(load(means.data + at), gradient), gradient);
      const Packet squared = pmul(gradient, gradient);
      const Packet square =
          pmadd(splat(kSquareMemory), psub(load(squares.data + at), squared), squared);
      store(means.data + at, mean), store(squares.data + at, square);
      gradient = simd::pdiv(mean, padd(simd::psqrt(square), splat(epsilon)));
    }
    const Packet change = pmadd(splat(-step), gradient, pmul(splat(row ? -decay : 0), weight));
    store(weights.data + at, pmadd(load(open[row] + column), change, weight));
  }
};

}  // namespace

Mask::Mask(std::span<const bool> open, int rows, int columns) : first(columns) {
  auto row = [&](std::size_t index) { return open.subspan(index * columns, columns); };
  std::vector<int> firsts;
  for (int index = 0; index < rows; ++index) {
    if (index == 0 || !std::ranges::equal(row(index), row(index - 1))) firsts.push_back(index);
  }
  patterns = Buffer(static_cast<int>(firsts.size()), columns);
  firsts.push_back(rows);
  for (int pattern = 0; pattern < patterns.rows; ++pattern) {
    const auto given = row(firsts[pattern]);
    std::ranges::copy(given, patterns[pattern]);
    first = std::min(first, static_cast<int>(std::ranges::find(given, true) - given.begin()));
    of_row.resize(firsts[pattern + 1], patterns[pattern]);
  }
}

Trainer::Trainer(Network network, std::vector<Mask> masks, Sampler sampler, const Lesson& lesson,
                 const TrainSettings& settings)
    : network_(std::move(network)),
      masks_(std::move(masks)),
      sampler_(sampler),
      lesson_(lesson),
      settings_(settings),
      pass_(network_, std::max(settings.batch, 1)),
      slopes_across_(padded(std::max(network_.width(), network_.outputs())), settings.batch),
      product_across_(padded(network_.width()), settings.batch) {
  const auto starts = lesson.label_starts;
  bool fit = settings.batch > 0 && settings.ramp > 0 && settings.spared >= 0 &&
             masks_.size() == network_.layers.size() && sampler.features() == network_.inputs() &&
             std::ssize(lesson.offsets) == network_.outputs() &&
             std::ssize(lesson.labels) == sampler.sources() &&
             (settings.identity == 0 || network_.depth() > 1) &&
             all_below(lesson.draws, sampler.sources()) &&
             all_below(lesson.labels, std::ssize(starts) - 1) && std::ranges::is_sorted(starts) &&
             all_below(starts, std::ssize(lesson.label_outputs) + 1) &&
             all_below(lesson.label_outputs, network_.outputs());
  for (std::size_t index = 0; fit && index < masks_.size(); ++index) {
    const Buffer& layer = network_.layers[index];
    fit = std::ssize(masks_[index].of_row) == layer.rows &&
          masks_[index].patterns.columns == layer.columns;
    slopes_.emplace_back(padded(settings.batch), layer.columns);
    means_.emplace_back(layer.rows, layer.columns),
        squares_.emplace_back(layer.rows, layer.columns);
  }
  if (!fit) throw std::invalid_argument("the lesson does not fit the network");
  end_ = static_cast<int>(lesson.draws.size() / settings.batch);
  cooling_steps_ = settings.cooling * static_cast<float>(end_);
  if (settings.distil) teacher_pass_.emplace(teacher_.emplace(copy(network_)), settings.batch);
  uniform_ =
      Eigen::ArrayXf::Map(lesson.offsets.data(), network_.outputs()).isFinite().cast<float>();
  uniform_ /= std::max(uniform_.sum(), 1.0f);
}

float Trainer::rate() const {
  const auto left = static_cast<float>(end_ - step_);
  return settings_.rate * (left < cooling_steps_ ? left / cooling_steps_ : 1);
}

float Trainer::pressure() const {
  const float share =
      std::min(1.0f, static_cast<float>(step_) / static_cast<float>(settings_.ramp));
  return settings_.identity * share * share;
}

float Trainer::off_identity() const {
  const Buffer& top = network_.layers[network_.depth() - 1];
  const int first = masks_[network_.depth() - 1].first, open = top.columns - first;
  float sum = 0;
  for (int row = 1; row < top.rows; ++row) {
    sum += top.row(row).tail(open).square().sum();
    if (row > first && row <= top.columns) sum += 1 - 2 * top[row][row - 1];
  }
  return std::sqrt(std::max(sum, 0.0f) / static_cast<float>(std::max(open, 1)));
}

bool Trainer::run(int steps, Control& control) {
  for (; steps > 0 && step_ < end_ && !control.interrupted(); --steps) {
    take_step();
    control.done = ++step_;
    if (settings_.identity > 0 && step_ % kZipCheck == 0 && off_identity() < settings_.functional) {
      end_ = std::min(end_, step_ + static_cast<int>(cooling_steps_));
    }
  }
  return step_ < end_;
}

void Trainer::take_step() {
  [[maybe_unused]] const FlushDenormals flushing;
  const int batch = settings_.batch, outputs = network_.outputs();
  const auto draws = lesson_.draws.subspan(std::size_t(step_) * batch, batch);
  for (int sample = 0; sample < batch; ++sample) {
    sampler_.draw(draws[sample], pass_.input(sample));
    if (teacher_) std::copy_n(pass_.input(sample), network_.inputs(), teacher_pass_->input(sample));
  }
  pass_.forward(batch);
  if (teacher_) teacher_pass_->forward(batch);
  for (int sample = 0; sample < batch; ++sample) {
    auto scores = [&](const Pass& pass) {
      return Eigen::ArrayXf::Map(pass.scores()[sample], outputs);
    };
    if (teacher_) {
      slopes_.back().row(sample) = (scores(pass_) - scores(*teacher_pass_)) / (batch * outputs);
    } else {
      cross_entropy(sample, lesson_.labels[draws[sample]]);
    }
  }
  for (int layer = network_.depth(); layer >= 0; --layer) {
    if (layer > 0) backward(layer);
    update(layer);
  }
  if (settings_.lasso > 0) shrink_neurons();
}

// The slope is p − (1 − s)·q − s·uniform, where q is p within the label's set, scaled to sum to 1.
void Trainer::cross_entropy(int sample, int label) {
  const float share = 1.0f / static_cast<float>(settings_.batch), smoothing = settings_.smoothing;
  const float* scores = pass_.scores()[sample];
  auto slope = slopes_.back().row(sample);
  const auto size = slope.size();
  odds_ = Eigen::ArrayXf::Map(scores, size) + Eigen::ArrayXf::Map(lesson_.offsets.data(), size);
  slope = (odds_ - odds_.maxCoeff()).exp();
  slope = share / slope.sum() * slope - share * smoothing * uniform_;

  const int first = lesson_.label_starts[label];
  const auto set = lesson_.label_outputs.subspan(first, lesson_.label_starts[label + 1] - first);
  if (set.size() == 1) {
    slope[set[0]] -= share * (1 - smoothing);
    return;
  }
  float top = -INFINITY, sum = 0;
  for (int output : set) top = std::max(top, odds_[output]);
  for (int output : set) sum += odds_[output] = std::exp(odds_[output] - top);
  for (int output : set) slope[output] -= share * (1 - smoothing) * odds_[output] / sum;
}

// slopes[layer − 1] = (slopes[layer] · Wᵀ) ∘ σ'. The slopes are transposed, not W: they are
// smaller.
void Trainer::backward(int layer) {
  const Buffer &weights = network_.layers[layer], &below = slopes_[layer - 1];
  const int batch = settings_.batch, width = network_.width();
  // Locked neurons read only locked ones, so no slope is needed for either.
  const int first = masks_[layer - 1].first / kPad * kPad, used = masks_[layer].first / kPad * kPad;
  if (masks_[layer - 1].first == width) return;
  transpose(slopes_[layer].from_column(used), slopes_across_, batch, weights.columns - used);
  const Rows outgoing{weights[weights.rows - width + first] + used, weights.stride};
  multiply(Factor::plain(outgoing), slopes_across_, width - first, weights.columns - used, 0, batch,
           [to = Rows(product_across_)](int unit, int sample, Packet sum) {
             store(to[unit] + sample, sum);
           });
  transpose(product_across_, below.from_column(first), width - first, batch);
  for (int sample = 0; sample < batch; ++sample) {
    for (int unit = first; unit < width; unit += kLanes) {
      const Packet active = simd::pcmp_lt(splat(0), load(pass_.writes[layer - 1][sample] + unit));
      const Packet slope = load(below[sample] + unit);
      store(below[sample] + unit, simd::pselect(active, slope, pmul(slope, splat(network_.leak))));
    }
  }
}

void Trainer::update(int layer) {
  const Buffer& weights = network_.layers[layer];
  if (masks_[layer].first == weights.columns) return;
  const auto time = static_cast<float>(step_ + 1);
  const float root = std::sqrt(1 - std::pow(kSquareMemory, time));
  const float correction = settings_.adam ? root / (1 - std::pow(kMeanMemory, time)) : 1;
  const bool penalised = settings_.identity > 0 && layer == network_.depth() - 1;
  multiply(Factor::transposed(pass_.reads[layer]), slopes_[layer], weights.rows, settings_.batch,
           masks_[layer].first, weights.columns,
           Update{weights, means_[layer], squares_[layer], masks_[layer].of_row.data(),
                  settings_.adam, penalised, settings_.hard, rate() * correction, kEpsilon * root,
                  rate() * settings_.decay, settings_.clip, pressure()});
}

// A neuron's group is its outgoing weights, in every block. The proximal step
// w ← w · max(0, 1 − threshold / ‖w‖) leaves exact zeros.
void Trainer::shrink_neurons() {
  const int first = masks_[0].first, open = network_.width() - first;
  if (open <= settings_.spared) return;
  auto for_each_row = [&](auto&& visit) {
    for (int layer = 1; layer <= network_.depth(); ++layer) {
      const Buffer& weights = network_.layers[layer];
      for (int k = 0; k < open; ++k) {
        const int row = weights.rows - open + k;
        visit(k, weights.row(row), Eigen::ArrayXf::Map(masks_[layer].of_row[row], weights.columns));
      }
    }
  };
  Eigen::ArrayXf norms = Eigen::ArrayXf::Zero(open), sizes = norms;
  for_each_row(
      [&](int k, auto row, auto mask) { norms[k] += row.square().sum(), sizes[k] += mask.sum(); });
  Eigen::ArrayXf ranked = norms;
  std::ranges::nth_element(ranked, ranked.end() - 1 - settings_.spared);
  const float strongest_penalised = ranked[open - 1 - settings_.spared];
  const Eigen::ArrayXf scale = 1 - rate() * settings_.lasso * (sizes / (norms + 1e-30f)).sqrt();
  for_each_row([&](int k, auto row, auto) {
    if (norms[k] <= strongest_penalised) row *= std::max(scale[k], 0.0f);
  });
}

}  // namespace ontonet
