/// \file
/// Includes the distributed algorithms for matrices. Link bsp::linalg, and read bsp::linalg::Context first.
#pragma once

#include <bsp/linalg/cg.hpp>
#include <bsp/linalg/gram.hpp>
#include <bsp/linalg/kmeans.hpp>
#include <bsp/linalg/knn.hpp>
#include <bsp/linalg/lstsq.hpp>
#include <bsp/linalg/matmul.hpp>
#include <bsp/linalg/pca.hpp>
