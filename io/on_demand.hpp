#pragma once

#include "io/storage.hpp"

namespace bsp::io {

/// Returns storage that decodes each chunk of `source` when its entries are first fetched. They go to `file`, which the
/// processes of a host may share; see SharedChunks for what it must be.
std::shared_ptr<const MatrixStorage> decoded_on_demand(std::unique_ptr<MatrixSource> source, std::filesystem::path name,
                                                       File file, ReadOptions options);

/// Returns the same entries as storage that is loaded on demand, so that no reader skips their checksums.
std::shared_ptr<const MatrixStorage> checked_on_demand(std::shared_ptr<const MatrixStorage> storage);

}  // namespace bsp::io
