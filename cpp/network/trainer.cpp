#include "network/trainer.hpp"

#include <climits>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace ontonet {
namespace {

using simd::padd, simd::pmadd, simd::pmul, simd::psub;

constexpr float kMeanMemory = 0.9f, kSquareMemory = 0.999f, kEpsilon = 1e-8f;
constexpr float kFirstSquare = 0.01f;  // AdaGrad's sums begin here
constexpr float kBiasPull = 0.05f;
constexpr int kZipCheck = 25;  // steps between looks at the top block
constexpr int kMostThreads = 4;
constexpr double kThreadWork = 8e6;  // the least products in a forward pass that repay a thread
constexpr int kUpdateRows = 48;      // of a layer, in one task

Network copy(const Network& network) {
  std::vector<Buffer> layers;
  for (const Buffer& layer : network.layers) {
    std::copy_n(layer.data, layer.rows * layer.stride,
                layers.emplace_back(layer.rows, layer.columns).data);
  }
  return {std::move(layers), {}, network.leak};
}

// Turns a packet of a layer's gradient into its new weights.
struct Update {
  Rows weights, means, squares;
  const float* const* open;
  int first_row;
  bool adam, penalised, hard;
  float step, epsilon;  // with Adam's bias corrections folded in
  float decay, clip, pull;

  EIGEN_ALWAYS_INLINE void operator()(int row, int column, Packet gradient) const {
    row += first_row;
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

Mask::Mask(const Mask& whole, std::span<const int> columns)
    : patterns(whole.patterns.rows, static_cast<int>(columns.size())),
      first(static_cast<int>(std::ranges::lower_bound(columns, whole.first) - columns.begin())) {
  for (int pattern = 0; pattern < patterns.rows; ++pattern) {
    for (int k = 0; k < patterns.columns; ++k) {
      patterns[pattern][k] = whole.patterns[pattern][columns[k]];
    }
  }
  for (const float* row : whole.of_row) {
    of_row.push_back(patterns[(row - whole.patterns.data) / whole.patterns.stride]);
  }
}

Trainer::Trainer(Network network, std::vector<Mask> masks, Sampler sampler, const Lesson& lesson,
                 const TrainSettings& settings)
    : masks_(std::move(masks)),
      sampler_(sampler),
      lesson_(lesson),
      settings_(settings),
      network_(narrowed(std::move(network))),
      pass_(network_, settings.batch),
      slopes_across_(padded(std::max(network_.width(), network_.outputs())), settings.batch),
      product_across_(padded(network_.width()), settings.batch),
      table_squares_(network_.tables.size(), Eigen::ArrayXf::Zero(network_.sparse_inputs())) {
  for (const Buffer& layer : network_.layers) {
    slopes_.emplace_back(padded(settings.batch), layer.columns);
    means_.emplace_back(layer.rows, layer.columns);
    squares_.emplace_back(layer.rows, layer.columns);
  }
  end_ = static_cast<int>(lesson.draws.size() / settings.batch);
  cooling_steps_ = settings.cooling * static_cast<float>(end_);
  if (settings.distil) teacher_pass_.emplace(teacher_.emplace(copy(network_)), settings.batch);
  enter_round(0);
}

void Trainer::require_fit(const Network& network) const {
  const auto starts = lesson_.label_starts;
  const int outputs = network.outputs(), group = settings_.group;
  const bool several = !lesson_.scopes.empty(), sparse = !network.tables.empty();
  sampler_.require_fit(network.sparse_inputs());
  bool fit = settings_.batch > 0 && settings_.ramp > 0 && settings_.spared >= 0 &&
             masks_.size() == network.layers.size() && sampler_.features == network.inputs() &&
             std::ssize(lesson_.offsets) == outputs && std::ssize(lesson_.paces) == outputs &&
             std::ssize(lesson_.labels) == sampler_.sources() &&
             (settings_.identity == 0 || network.depth() > 1) && !(settings_.distil && sparse) &&
             all_below(lesson_.draws, sampler_.sources()) &&
             all_below(lesson_.labels, std::ssize(starts) - 1) && std::ranges::is_sorted(starts) &&
             all_below(starts, std::ssize(lesson_.label_outputs) + 1) &&
             all_below(lesson_.label_outputs, outputs) &&
             (lesson_.keeps.empty() || std::ssize(lesson_.keeps) > network.width());
  if (several) {
    fit = fit && lesson_.scope_of.size() == lesson_.labels.size() &&
          all_below(lesson_.scope_of, std::ssize(lesson_.scopes) / outputs);
  }
  if (group != 0) {
    fit = fit && group > 0 && std::ssize(lesson_.groups) >= group && !several && !sparse &&
          !settings_.distil && all_below(lesson_.groups, outputs);
  }
  for (std::size_t index = 0; fit && index < masks_.size(); ++index) {
    fit = std::ssize(masks_[index].of_row) == network.layers[index].rows &&
          masks_[index].patterns.columns == network.layers[index].columns;
  }
  if (!fit) throw std::invalid_argument("the lesson does not fit the network");
}

Network Trainer::narrowed(Network network) {
  require_fit(network);
  Buffer& head = network.layers.back();
  for (int pattern = 0; pattern < masks_.back().patterns.rows; ++pattern) {
    masks_.back().patterns.row(pattern) *= Eigen::ArrayXf::Map(lesson_.paces.data(), head.columns);
  }
  if (settings_.group > 0) {
    const int rows = head.rows, columns = head.columns;
    whole_ = {std::exchange(head, Buffer(rows, settings_.group)), Buffer(rows, columns),
              Buffer(rows, columns), std::move(masks_.back())};
  }
  return network;
}

// A round's samples are of its group's classes alone, so a softmax over the group is unbiased.
void Trainer::enter_round(int round) {
  if (std::exchange(round_, round) == round) return;
  if (whole_) {
    exchange_group(true);
    const auto group =
        lesson_.groups.subspan(std::size_t(round) * settings_.group, settings_.group);
    group_.assign(group.begin(), group.end());
    masks_.back() = Mask(whole_->mask, group);
    exchange_group(false);
  } else {
    group_.resize(network_.outputs());
    std::iota(group_.begin(), group_.end(), 0);
  }
  places_.assign(lesson_.offsets.size(), -1);
  offsets_.resize(network_.outputs());
  for (int k = 0; k < network_.outputs(); ++k) {
    places_[group_[k]] = k, offsets_[k] = lesson_.offsets[group_[k]];
  }
  uniform_ = offsets_.isFinite().cast<float>();
  uniform_ /= std::max(uniform_.sum(), 1.0f);
}

void Trainer::exchange_group(bool back) {
  auto exchange = [&](const Buffer& whole, const Buffer& part) {
    for (int row = 0; row < whole.rows; ++row) {
      for (std::size_t k = 0; k < group_.size(); ++k) {
        float &outer = whole[row][group_[k]], &inner = part[row][k];
        back ? outer = inner : inner = outer;
      }
    }
  };
  exchange(whole_->weights, network_.layers.back());
  exchange(whole_->means, means_.back());
  exchange(whole_->squares, squares_.back());
}

const Buffer& Trainer::layer(int index) {
  if (!whole_ || index < depth()) return network_.layers[index];
  exchange_group(true);
  return whole_->weights;
}

float Trainer::cooled() const {
  const auto left = static_cast<float>(end_ - step_);
  return left < cooling_steps_ ? left / cooling_steps_ : 1;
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
  double work = 0;
  for (const Buffer& layer : network_.layers) work += 1.0 * layer.rows * layer.columns;
  work = std::clamp<double>(work * settings_.batch / kThreadWork, 1, kMostThreads);
  Crew crew(std::min(settings_.threads, static_cast<int>(work)));
  const auto rounds = whole_ ? std::ssize(lesson_.groups) / settings_.group : 1;
  const auto planned = std::ssize(lesson_.draws) / settings_.batch;
  for (; steps > 0 && step_ < end_ && !control.interrupted(); --steps) {
    enter_round(static_cast<int>(step_ * rounds / planned));
    take_step(crew);
    control.done = ++step_;
    if (settings_.identity > 0 && step_ % kZipCheck == 0 && off_identity() < settings_.functional) {
      end_ = std::min(end_, step_ + static_cast<int>(cooling_steps_));
    }
  }
  return step_ < end_;
}

// Every number is the work of one task, in a fixed order, however the tasks are cut.
void Trainer::take_step(Crew& crew) {
  [[maybe_unused]] const FlushDenormals flushing;
  const int batch = settings_.batch, share = padded((batch + crew.size() - 1) / crew.size());
  crew.each((batch + share - 1) / share,
            [&](int task) { find_slopes(task * share, std::min(share, batch - task * share)); });

  const int rows = crew.size() > 1 ? kUpdateRows : INT_MAX / 2;
  auto tasks_of = [&](int layer) { return 1 + (network_.layers[layer].rows - 1) / rows; };
  const int tables = static_cast<int>(network_.tables.size());
  int tasks = tables;
  for (int layer = 0; layer <= depth(); ++layer) tasks += tasks_of(layer);
  crew.each(tasks, [&](int task) {
    if (task < tables) return update_table(task);
    int layer = 0;
    for (task -= tables; task >= tasks_of(layer); ++layer) task -= tasks_of(layer);
    update(layer, task * rows, std::min(rows, network_.layers[layer].rows - task * rows));
  });
  if (settings_.lasso > 0) shrink_neurons();
}

void Trainer::find_slopes(int first, int samples) {
  const int batch = settings_.batch, outputs = network_.outputs(), width = network_.width();
  const std::size_t drawn = std::size_t(step_) * batch;
  for (int sample = first; sample < first + samples; ++sample) {
    const int source = lesson_.draws[drawn + sample];
    if (Random random = sampler_.stream(drawn + sample); network_.tables.empty()) {
      sampler_.draw(source, random, pass_.input(sample));
    } else {
      pass_.sparse[sample] = sampler_.sparse[source];
    }
    if (teacher_) std::copy_n(pass_.input(sample), network_.inputs(), teacher_pass_->input(sample));
  }
  for (int layer = 0; layer <= depth(); ++layer) {
    pass_.forward(layer, first, samples);
    if (layer + 1 != depth() || lesson_.keeps.empty() || teacher_) continue;
    for (int sample = first; sample < first + samples; ++sample) {
      Eigen::ArrayXf::Map(pass_.writes[layer][sample], width) *= keeps(sample);
    }
  }
  if (teacher_) teacher_pass_->forward(first, samples);
  for (int sample = first; sample < first + samples; ++sample) {
    auto scores = [&](const Pass& pass) {
      return Eigen::ArrayXf::Map(pass.scores()[sample], outputs);
    };
    const int source = lesson_.draws[drawn + sample];
    if (teacher_) {
      slopes_.back().row(sample) = (scores(pass_) - scores(*teacher_pass_)) / (batch * outputs);
    } else if (lesson_.scopes.empty()) {
      cross_entropy(sample, source);
    } else {
      sigmoid(sample, source);
    }
  }
  // A locked block needs no slope, and the blocks below it are locked too.
  for (int layer = depth(); layer > 0 && masks_[layer - 1].first < width; --layer) {
    backward(layer, first, samples);
  }
}

Eigen::Map<const Eigen::ArrayXf> Trainer::keeps(int sample) const {
  Random random = sampler_.stream(~(std::size_t(step_) * settings_.batch + sample));
  return {Sampler::window(lesson_.keeps, network_.width(), random), network_.width()};
}

std::span<const int> Trainer::label_of(int source) const {
  const int label = lesson_.labels[source], first = lesson_.label_starts[label];
  return lesson_.label_outputs.subspan(first, lesson_.label_starts[label + 1] - first);
}

// The slope is p − (1 − s)·q − s·uniform, where q is p within the label's set, scaled to sum to 1.
void Trainer::cross_entropy(int sample, int source) {
  const float share = 1.0f / static_cast<float>(settings_.batch), smoothing = settings_.smoothing;
  auto slope = slopes_.back().row(sample);
  auto odds = Eigen::ArrayXf::Map(pass_.scores()[sample], slope.size());
  odds += offsets_;
  slope = (odds - odds.maxCoeff()).exp();
  slope = share / slope.sum() * slope - share * smoothing * uniform_;

  auto in_label = [&](auto&& visit) {
    for (int output : label_of(source)) {
      if (places_[output] >= 0) visit(places_[output]);
    }
  };
  float top = -INFINITY, sum = 0;
  in_label([&](int k) { top = std::max(top, odds[k]); });
  in_label([&](int k) { sum += odds[k] = std::exp(odds[k] - top); });
  in_label([&](int k) { slope[k] -= share * (1 - smoothing) * odds[k] / sum; });
}

void Trainer::sigmoid(int sample, int source) {
  auto slope = slopes_.back().row(sample);
  const auto size = slope.size();
  slope = 1 / (1 + (-Eigen::ArrayXf::Map(pass_.scores()[sample], size)).min(80).exp());
  for (int output : label_of(source)) slope[output] -= 1;
  const float* scope = lesson_.scopes.data() + lesson_.scope_of[source] * size;
  slope *= Eigen::ArrayXf::Map(scope, size) / static_cast<float>(settings_.batch);
}

// slopes[layer − 1] = (slopes[layer] · Wᵀ) ∘ σ'. The slopes are transposed, not W: they are
// smaller.
void Trainer::backward(int layer, int first_sample, int samples) {
  const Buffer &weights = network_.layers[layer], &below = slopes_[layer - 1];
  const int width = network_.width();
  // Locked neurons read only locked ones, so no slope is needed for either.
  const int first = masks_[layer - 1].first / kPad * kPad, used = masks_[layer].first / kPad * kPad;
  const Rows across = slopes_across_.from_column(first_sample);
  const Rows product = product_across_.from_column(first_sample);
  transpose(slopes_[layer].from_row(first_sample).from_column(used), across, samples,
            weights.columns - used);
  const Rows outgoing{weights[weights.rows - width + first] + used, weights.stride};
  multiply(Factor::plain(outgoing), across, width - first, weights.columns - used, 0, samples,
           [product](int unit, int sample, Packet sum) { store(product[unit] + sample, sum); });
  transpose(product, below.from_row(first_sample).from_column(first), width - first, samples);
  for (int sample = first_sample; sample < first_sample + samples; ++sample) {
    for (int unit = first; unit < width; unit += kLanes) {
      const Packet active = simd::pcmp_lt(splat(0), load(pass_.writes[layer - 1][sample] + unit));
      const Packet slope = load(below[sample] + unit);
      store(below[sample] + unit, simd::pselect(active, slope, pmul(slope, splat(network_.leak))));
    }
    if (layer == depth() && !lesson_.keeps.empty() && !teacher_) below.row(sample) *= keeps(sample);
  }
}

void Trainer::update(int layer, int first_row, int rows) {
  const Buffer& weights = network_.layers[layer];
  if (masks_[layer].first == weights.columns) return;
  const auto time = static_cast<float>(step_ + 1);
  const float root = std::sqrt(1 - std::pow(kSquareMemory, time));
  const float correction = settings_.adam ? root / (1 - std::pow(kMeanMemory, time)) : 1;
  const bool penalised = settings_.identity > 0 && layer == network_.depth() - 1;
  multiply(Factor::transposed(pass_.reads[layer].from_column(first_row)), slopes_[layer], rows,
           settings_.batch, masks_[layer].first, weights.columns,
           Update{weights, means_[layer], squares_[layer], masks_[layer].of_row.data(), first_row,
                  settings_.adam, penalised, settings_.hard, rate() * correction, kEpsilon * root,
                  rate() * settings_.decay, settings_.clip, pressure()});
}

// AdaGrad with one sum for each feature, so that a step costs only what its samples hold.
void Trainer::update_table(int table) {
  const int layer = network_.layer_of(table);
  const Table& weights = network_.tables[table];
  if (masks_[layer].first == weights.columns) return;
  const auto open = Eigen::ArrayXf::Map(masks_[layer].of_row[0], weights.columns);
  const auto batch = static_cast<float>(settings_.batch);
  const float step = settings_.table_rate * cooled() * batch;
  for (int sample = 0; sample < settings_.batch; ++sample) {
    const auto slope = slopes_[layer].row(sample);
    const float square = slope.square().sum() * batch * batch;
    const SparseRow x = pass_.sparse[sample];
    for (std::size_t k = 0; k < x.columns.size(); ++k) {
      const float sum = table_squares_[table][x.columns[k]] += x.values[k] * x.values[k] * square;
      weights.row(x.columns[k]) -=
          step * x.values[k] / std::sqrt(sum + kFirstSquare) * open * slope;
    }
  }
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
