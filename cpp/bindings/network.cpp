// The network's own module, which is built once for each instruction set.
#include "bindings/python.hpp"
#include "dense/kernel.hpp"
#include "network/trainer.hpp"
#include "runtime/parallel.hpp"

namespace ontonet {
namespace {

constexpr int kBlock = 96;     // rows in one forward pass
constexpr int kTask = 8 * 96;  // rows that a thread takes at a time

Network to_network(const std::vector<Dense<float>>& matrices, float leak) {
  std::vector<Buffer> layers;
  for (const auto& matrix : matrices) {
    const auto from = matrix.unchecked<2>();
    const Buffer& layer = layers.emplace_back(from.shape(0), from.shape(1));
    for (int row = 0; row < layer.rows; ++row)
      std::copy_n(from.data(row, 0), layer.columns, layer[row]);
  }
  return {std::move(layers), leak};
}

// A trained network, with the centre that its inputs are measured from.
struct Predictor {
  // Calls take(row, pass, its place there) for each row. False if a score is not finite.
  template <class Number, class Take>
  bool run(const Dense<Number>& array, int threads, Take take) const {
    const auto x = array.template unchecked<2>();
    if (x.shape(1) != network.inputs() || x.shape(0) > INT_MAX - kTask ||
        centre.size() != network.inputs()) {
      throw std::invalid_argument("the rows do not fit the network");
    }
    std::atomic<bool> finite = true;
    Control control(python_poll(Py_None));
    auto work = [&](int begin, int end) {
      Pass pass(network, std::min(end - begin, kBlock));
      for (; begin < end && !control.interrupted(); begin += kBlock) {
        [[maybe_unused]] const FlushDenormals flushing;
        const int count = std::min(end - begin, kBlock);
        for (int k = 0; k < count; ++k) {
          const auto row = Eigen::ArrayX<Number>::Map(x.data(begin + k, 0), centre.size());
          Eigen::ArrayXf::Map(pass.input(k), centre.size()) =
              (row.template cast<double>() - centre).template cast<float>();
        }
        pass.forward(count);
        for (int k = 0; k < count; ++k) {
          const auto scores = Eigen::ArrayXf::Map(pass.scores()[k], network.outputs());
          const auto input = Eigen::ArrayXf::Map(pass.input(k), centre.size());
          if ((0 * scores).sum() + (0 * input).sum() != 0) finite = false;
          take(begin + k, pass, k);
        }
      }
    };
    const py::gil_scoped_release released;
    parallel_blocks({control, threads}, static_cast<int>(x.shape(0)), kTask, work);
    return finite;
  }

  // What each layer writes, from the first on.
  template <class Number>
  py::object outputs(const Dense<Number>& x, std::size_t first, int threads) const {
    std::vector<Dense<float>> all;
    std::vector<Rows> to;
    for (std::size_t layer = first; layer < network.layers.size(); ++layer) {
      const py::ssize_t columns = network.layers[layer].columns;
      to.push_back({all.emplace_back(std::vector{x.shape(0), columns}).mutable_data(), columns});
    }
    const bool finite = run(x, threads, [&](int row, const Pass& pass, int place) {
      for (std::size_t k = 0; k < to.size(); ++k) {
        std::copy_n(pass.writes[first + k][place], to[k].stride, to[k][row]);
      }
    });
    return finite ? py::cast(all) : py::none();
  }

  template <class Number>
  py::object best(const Dense<Number>& x, int threads) const {
    Dense<py::ssize_t> all(x.shape(0));
    const bool finite =
        run(x, threads, [&, to = all.mutable_data()](int row, const Pass& pass, int place) {
          auto scores = Eigen::ArrayXf::Map(pass.scores()[place], network.outputs());
          scores += offsets;
          to[row] = std::ranges::find(scores, scores.maxCoeff()) - scores.begin();
        });
    return finite ? py::object(all) : py::none();
  }

  Network network;
  Eigen::ArrayXd centre;
  Eigen::ArrayXf offsets;
};

TrainSettings to_settings(const py::dict& given) {
  auto number = [&](const char* key) { return given[key].cast<float>(); };
  auto whole = [&](const char* key) { return given[key].cast<int>(); };
  auto flag = [&](const char* key) { return given[key].cast<bool>(); };
  return {whole("batch"),     flag("adam"),   number("rate"),      number("cooling"),
          number("decay"),    number("clip"), number("smoothing"), flag("distil"),
          number("identity"), whole("ramp"),  flag("hard"),        number("functional"),
          number("lasso"),    whole("spared")};
}

// Views of a lesson's arrays, which live as long as this does.
struct Held {
  template <class Number>
  std::span<const Number> view(const char* key) {
    const auto array = given[key].cast<Dense<Number>>();
    arrays.append(array);
    return flat(array);
  }
  Sampler sampler(std::uint64_t seed) {
    const auto features = static_cast<int>(given["rows"].cast<py::array>().shape(1));
    return {features,
            view<float>("rows"),
            view<float>("cells"),
            view<int>("starts"),
            view<float>("normals"),
            seed};
  }

  py::dict given;
  py::list arrays = py::list();
};

Dense<float> sample(const py::dict& arrays, std::uint64_t seed) {
  Held held{arrays};
  Sampler sampler = held.sampler(seed);
  const auto draws = held.view<int>("draws");
  Dense<float> rows({std::ssize(draws), std::ptrdiff_t{sampler.features()}});
  for (std::size_t k = 0; k < draws.size(); ++k) {
    if (draws[k] < 0 || draws[k] >= sampler.sources()) throw py::value_error("no such source");
    sampler.draw(draws[k], rows.mutable_data(k, 0));
  }
  return rows;
}

struct Training {
  Training(const std::vector<Dense<float>>& layers, float leak,
           const std::vector<Dense<bool>>& open, const py::dict& arrays, const py::dict& settings,
           std::uint64_t seed)
      : held{arrays} {
    std::vector<Mask> masks;
    for (const auto& mask : open) {
      if (mask.ndim() != 2) throw std::invalid_argument("a mask must be a matrix");
      masks.emplace_back(flat(mask), mask.shape(0), mask.shape(1));
    }
    const Lesson lesson{held.view<int>("draws"), held.view<int>("labels"),
                        held.view<int>("label_starts"), held.view<int>("label_outputs"),
                        held.view<float>("offsets")};
    trainer.emplace(to_network(layers, leak), std::move(masks), held.sampler(seed), lesson,
                    to_settings(settings));
  }

  bool run(int steps, py::handle progress) {
    Control control(python_poll(progress));
    const py::gil_scoped_release released;
    return trainer->run(steps, control);
  }

  std::vector<Dense<float>> layers() const {
    std::vector<Dense<float>> copies;
    for (const Buffer& layer : trainer->network().layers) {
      float* to = copies.emplace_back(std::vector{layer.rows, layer.columns}).mutable_data();
      for (int row = 0; row < layer.rows; ++row) to = std::ranges::copy(layer.row(row), to).out;
    }
    return copies;
  }

  Held held;
  std::optional<Trainer> trainer;
};

}  // namespace
}  // namespace ontonet

PYBIND11_MODULE(ONTONET_MODULE, module) {
  using namespace ontonet;
  module.doc() = "The network engine of ontonet. Not a public interface.";
  module.attr("dense_kernel") = py::capsule(&dense::kernel());
  module.def("sample", &sample);
  const auto as_is = py::arg("x").noconvert();
  py::class_<Predictor>(module, "Predictor", py::module_local())
      .def(py::init([](const std::vector<Dense<float>>& layers, float leak, Eigen::ArrayXd centre,
                       Eigen::ArrayXf offsets) {
        Predictor made{to_network(layers, leak), std::move(centre), std::move(offsets)};
        if (made.offsets.size() != made.network.outputs()) throw py::value_error("wrong offsets");
        return made;
      }))
      .def("outputs", &Predictor::outputs<float>, as_is, py::arg("first"), py::arg("threads"))
      .def("outputs", &Predictor::outputs<double>)
      .def("best", &Predictor::best<float>, as_is, py::arg("threads"))
      .def("best", &Predictor::best<double>);
  py::class_<Training>(module, "Training", py::module_local())
      .def(py::init<const std::vector<Dense<float>>&, float, const std::vector<Dense<bool>>&,
                    const py::dict&, const py::dict&, std::uint64_t>())
      .def("run", &Training::run)
      .def("layers", &Training::layers)
      .def_property_readonly("step", [](const Training& t) { return t.trainer->step(); })
      .def_property_readonly("pressure", [](const Training& t) { return t.trainer->pressure(); });
}
