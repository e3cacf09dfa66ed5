cmake_minimum_required(VERSION 3.20)
project(ontonet LANGUAGES CXX)

option(ONTONET_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
# Eigen 5 comes with the `eigency` build requirement. Packagers may pass -DEIGEN_DIR=<path>.
find_path(EIGEN_DIR Eigen/Version PATH_SUFFIXES eigency/eigen REQUIRED)

function(ontonet_module name)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  target_include_directories(${name} PRIVATE cpp)
  target_include_directories(${name} SYSTEM PRIVATE ${EIGEN_DIR})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -Wall -Wextra -fno-math-errno
                                           $<$<BOOL:${ONTONET_WERROR}>:-Werror>)
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION ontonet)
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/geometry/*.cpp cpp/model/*.cpp cpp/proof/*.cpp
     cpp/solver/*.cpp cpp/logos/*.cpp cpp/bindings/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "bindings/network.cpp$")
ontonet_module(_core ${core_sources})
# Most of a file's compile time goes on Eigen's templates, so each folder is compiled as one. So are
# those whose names do not clash.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source ${core_sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  string(REGEX REPLACE "^(geometry|proof|logos)$" model group ${group})
  string(REGEX REPLACE "^(records|labels|walkways)$" search group ${group})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

# Eigen fixes its instruction set at compile time, so the network and the dense method are built
# once for each.
function(network_module level)
  ontonet_module(_network_${level} cpp/network/network.cpp cpp/network/trainer.cpp
                 cpp/dense/kernel.cpp cpp/bindings/network.cpp)
  set_target_properties(_network_${level} PROPERTIES UNITY_BUILD ON)
  target_compile_definitions(_network_${level} PRIVATE ONTONET_MODULE=_network_${level})
  # Packets are template arguments, as in Eigen itself.
  target_compile_options(_network_${level} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-ignored-attributes> ${ARGN})
endfunction()

network_module(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT MSVC)
  target_compile_definitions(_core PRIVATE ONTONET_X86_LEVELS)
  network_module(avx2 -mavx2 -mfma)
  # GCC's own AVX-512 headers use undefined registers on purpose.
  network_module(avx512 -mavx512f -mavx512dq -mavx512vl -mfma
                 "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
endif()

# Eigen and pybind11 are compiled into the modules, so their licences go with them.
file(GLOB eigen_licences ${EIGEN_DIR}/COPYING.*)
file(GLOB pybind11_licence ${pybind11_INCLUDE_DIR}/../../pybind11-*.dist-info/licenses/LICENSE)
install(FILES ${eigen_licences} DESTINATION ontonet/licences/eigen)
install(FILES ${pybind11_licence} DESTINATION ontonet/licences/pybind11)
