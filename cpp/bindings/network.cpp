// The network's own module, which is built once for each instruction set.
#include <mutex>

#include "bindings/python.hpp"
#include "dense/kernel.hpp"
#include "network/trainer.hpp"
#include "runtime/parallel.hpp"

namespace ontonet {
namespace {

constexpr int kBlock = 96;     // rows in one forward pass
constexpr int kTask = 8 * 96;  // rows that a thread takes at a time

using Shared = py::array_t<float, py::array::c_style>;  // used in place

// Views of the arrays in a dictionary, which live as long as this does.
struct Held {
  template <class Number>
  std::span<const Number> view(const char* key) {
    if (!given.contains(key)) return {};
    const auto array = given[key].cast<Dense<Number>>();
    arrays.append(array);
    return flat(array);
  }
  SparseRows sparse() { return {view<int>("indptr"), view<int>("indices"), view<float>("data")}; }
  Sampler sampler(std::uint64_t seed) {
    const auto features = given.contains("rows") ? given["rows"].cast<py::array>().shape(1) : 0;
    const float jitter = given.contains("jitter") ? given["jitter"].cast<float>() : 0;
    static constexpr int kNoCells[] = {0};
    return {static_cast<int>(features),
            view<float>("rows"),
            sparse(),
            jitter,
            view<float>("means"),
            view<float>("steps"),
            view<float>("residuals"),
            view<std::int8_t>("loadings"),
            given.contains("starts") ? view<int>("starts") : std::span<const int>(kNoCells),
            view<float>("doubts"),
            view<int>("donors"),
            view<float>("normals"),
            seed};
  }

  py::dict given;
  py::list arrays = py::list();
};

Network to_network(const std::vector<Dense<float>>& matrices, const std::vector<Shared>& shared,
                   float leak) {
  std::vector<Table> tables;
  for (const Shared& table : shared) {
    if (table.ndim() != 2) throw std::invalid_argument("a table must be a matrix");
    tables.push_back({const_cast<float*>(table.data()), static_cast<int>(table.shape(0)),
                      static_cast<int>(table.shape(1))});
  }
  std::vector<Buffer> layers;
  for (const auto& matrix : matrices) {
    const auto from = matrix.unchecked<2>();
    const Buffer& layer = layers.emplace_back(from.shape(0), from.shape(1));
    for (int row = 0; row < layer.rows; ++row)
      std::copy_n(from.data(row, 0), layer.columns, layer[row]);
  }
  return {std::move(layers), std::move(tables), leak};
}

// A trained network, with the centre that its inputs are measured from.
struct Predictor {
  // Rows to predict: their number, and how to put one at a place in a pass.
  struct Input {
    py::ssize_t count;
    std::function<void(int row, Pass& pass, int place)> put;
  };
  using Take = std::function<void(int row, const Pass& pass, int place)>;

  template <class Number>
  Input dense(Held& held) const {
    const auto array = held.given["rows"].cast<Dense<Number>>();
    held.arrays.append(array);
    const auto x = array.template unchecked<2>();
    if (x.shape(1) != network.inputs() || !network.tables.empty()) {
      throw std::invalid_argument("the rows do not fit the network");
    }
    return {x.shape(0), [this, x](int row, Pass& pass, int place) {
              const auto given = Eigen::ArrayX<Number>::Map(x.data(row, 0), centre.size());
              Eigen::ArrayXf::Map(pass.input(place), centre.size()) =
                  (given.template cast<double>() - centre).template cast<float>();
            }};
  }

  Input input(Held& held) const {
    if (held.given.contains("rows")) {
      const bool single = py::isinstance<py::array_t<float>>(held.given["rows"]);
      return single ? dense<float>(held) : dense<double>(held);
    }
    const SparseRows x = held.sparse();
    if (network.tables.empty() || !x.fit(network.sparse_inputs())) {
      throw std::invalid_argument("the rows do not fit the network");
    }
    return {x.size(), [x](int row, Pass& pass, int place) { pass.sparse[place] = x[row]; }};
  }

  // False if a feature or a score is not finite.
  bool run(const Input& x, int threads, const Take& take) const {
    if (x.count > INT_MAX - kTask) throw std::invalid_argument("there are too many rows");
    std::atomic<bool> finite = true;
    Control control(python_poll(Py_None));
    std::mutex mutex;
    std::vector<std::unique_ptr<Pass>> idle;  // clearing a new one for each task is slow
    auto work = [&](int begin, int end) {
      std::unique_ptr<Pass> pass;
      if (const std::lock_guard lock(mutex); !idle.empty()) {
        pass = std::move(idle.back()), idle.pop_back();
      }
      if (!pass) pass = std::make_unique<Pass>(network, std::min<int>(x.count, kBlock));
      for (; begin < end && !control.interrupted(); begin += kBlock) {
        [[maybe_unused]] const FlushDenormals flushing;
        const int count = std::min(end - begin, kBlock);
        for (int k = 0; k < count; ++k) x.put(begin + k, *pass, k);
        pass->forward(0, count);
        for (int k = 0; k < count; ++k) {
          // A feature that is not finite spoils every score, even through weights of 0.
          const auto scores = Eigen::ArrayXf::Map(pass->scores()[k], network.outputs());
          if ((0 * scores).sum() != 0) finite = false;
          take(begin + k, *pass, k);
        }
      }
      const std::lock_guard lock(mutex);
      idle.push_back(std::move(pass));
    };
    const py::gil_scoped_release released;
    parallel_blocks({control, threads}, static_cast<int>(x.count), kTask, work);
    return finite;
  }

  // What each layer writes, from the first on.
  py::object outputs(const py::dict& rows, std::size_t first, int threads) const {
    Held held{rows};
    const Input x = input(held);
    std::vector<Dense<float>> all;
    std::vector<Rows> to;
    for (std::size_t layer = first; layer < network.layers.size(); ++layer) {
      const py::ssize_t columns = network.layers[layer].columns;
      to.push_back({all.emplace_back(std::vector{x.count, columns}).mutable_data(), columns});
    }
    const bool finite = run(x, threads, [&](int row, const Pass& pass, int place) {
      for (std::size_t k = 0; k < to.size(); ++k) {
        std::copy_n(pass.writes[first + k][place], to[k].stride, to[k][row]);
      }
    });
    return finite ? py::cast(all) : py::none();
  }

  py::object best(const py::dict& rows, int threads) const {
    Held held{rows};
    const Input x = input(held);
    Dense<py::ssize_t> all(x.count);
    const bool finite =
        run(x, threads, [&, to = all.mutable_data()](int row, const Pass& pass, int place) {
          auto scores = Eigen::ArrayXf::Map(pass.scores()[place], network.outputs());
          scores += offsets;
          to[row] = std::ranges::find(scores, scores.maxCoeff()) - scores.begin();
        });
    return finite ? py::object(all) : py::none();
  }

  std::vector<Shared> tables;
  Network network;
  Eigen::ArrayXd centre;
  Eigen::ArrayXf offsets;
};

TrainSettings to_settings(const py::dict& given) {
  auto number = [&](const char* key) { return given[key].cast<float>(); };
  auto whole = [&](const char* key) { return given[key].cast<int>(); };
  auto flag = [&](const char* key) { return given[key].cast<bool>(); };
  return {whole("batch"),     flag("adam"),    number("rate"),       number("cooling"),
          number("decay"),    number("clip"),  number("smoothing"),  flag("distil"),
          number("identity"), whole("ramp"),   flag("hard"),         number("functional"),
          number("lasso"),    whole("spared"), number("table_rate"), whole("group"),
          whole("threads")};
}

Dense<float> sample(const py::dict& arrays, std::uint64_t seed) {
  Held held{arrays};
  const Sampler sampler = held.sampler(seed);
  sampler.require_fit(0);
  if (sampler.features == 0) throw py::value_error("only dense rows can be sampled");
  const auto draws = held.view<int>("draws");
  Dense<float> rows({std::ssize(draws), std::ptrdiff_t{sampler.features}});
  for (std::size_t k = 0; k < draws.size(); ++k) {
    if (draws[k] < 0 || draws[k] >= sampler.sources()) throw py::value_error("no such source");
    Random random = sampler.stream(k);
    sampler.draw(draws[k], random, rows.mutable_data(k, 0));
  }
  return rows;
}

// It changes the tables in place.
struct Training {
  Training(const std::vector<Dense<float>>& layers, std::vector<Shared> shared, float leak,
           const std::vector<Dense<bool>>& open, const py::dict& arrays, const py::dict& settings,
           std::uint64_t seed)
      : held{arrays}, tables(std::move(shared)) {
    std::vector<Mask> masks;
    for (const auto& mask : open) {
      if (mask.ndim() != 2) throw std::invalid_argument("a mask must be a matrix");
      masks.emplace_back(flat(mask), mask.shape(0), mask.shape(1));
    }
    const Lesson lesson{held.view<int>("draws"),        held.view<int>("labels"),
                        held.view<int>("label_starts"), held.view<int>("label_outputs"),
                        held.view<float>("offsets"),    held.view<float>("paces"),
                        held.view<int>("groups"),       held.view<float>("scopes"),
                        held.view<int>("scope_of"),     held.view<float>("keeps")};
    trainer.emplace(to_network(layers, tables, leak), std::move(masks), held.sampler(seed), lesson,
                    to_settings(settings));
  }

  bool run(int steps, py::handle progress) {
    Control control(python_poll(progress));
    const py::gil_scoped_release released;
    return trainer->run(steps, control);
  }

  std::vector<Dense<float>> layers() {
    std::vector<Dense<float>> copies;
    for (int index = 0; index <= trainer->depth(); ++index) {
      const Buffer& layer = trainer->layer(index);
      float* to = copies.emplace_back(std::vector{layer.rows, layer.columns}).mutable_data();
      for (int row = 0; row < layer.rows; ++row) to = std::ranges::copy(layer.row(row), to).out;
    }
    return copies;
  }

  Held held;
  std::vector<Shared> tables;
  std::optional<Trainer> trainer;
};

}  // namespace
}  // namespace ontonet

PYBIND11_MODULE(ONTONET_MODULE, module) {
  using namespace ontonet;
  module.doc() = "The network engine of ontonet. Not a public interface.";
  module.attr("dense_kernel") = py::capsule(&dense::kernel());
  module.def("sample", &sample);
  py::class_<Predictor>(module, "Predictor", py::module_local())
      .def(py::init([](const std::vector<Dense<float>>& layers, const std::vector<Shared>& tables,
                       float leak, Eigen::ArrayXd centre, Eigen::ArrayXf offsets) {
        Predictor made{tables, to_network(layers, tables, leak), std::move(centre),
                       std::move(offsets)};
        if (made.offsets.size() != made.network.outputs() ||
            made.centre.size() != made.network.inputs()) {
          throw py::value_error("the offsets or the centre do not fit the network");
        }
        return made;
      }))
      .def("outputs", &Predictor::outputs)
      .def("best", &Predictor::best);
  py::class_<Training>(module, "Training", py::module_local())
      .def(py::init<const std::vector<Dense<float>>&, std::vector<Shared>, float,
                    const std::vector<Dense<bool>>&, const py::dict&, const py::dict&,
                    std::uint64_t>())
      .def("run", &Training::run)
      .def("layers", &Training::layers)
      .def_property_readonly("step", [](const Training& t) { return t.trainer->step(); })
      .def_property_readonly("pressure", [](const Training& t) { return t.trainer->pressure(); });
}
