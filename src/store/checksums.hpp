// HDF5 checks its own structure, and these check the values. They notice damage, not attack.
#pragma once

#include "io/hdf5/input.hpp"
#include "io/hdf5/output.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// Gives each dataset that the file has so far an attribute `checksum`, and the root one for the other attributes.
void seal(const hdf5::OutputGroup& root);

/// Format 1 is not, nor a file whose root was rid of its checksum so that it could be edited.
bool is_sealed(const hdf5::Object& root);

/// Throws unless a sealed file's attributes, and its datasets outside the `unsealed` members, are as they were.
void verify_seal(const hdf5::Object& root, const std::vector<std::string>& unsealed = {});

/// The columns of a model's `checksums`. Each part can be loaded without the others.
enum GroupPart : std::uint8_t { results_part, covariance_part, history_part, group_parts };

/// A row for each group that the model holds, over the results of that format. `history` and the adaptive `states` are
/// as they are stored, and make one part.
HostMatrix<std::uint64_t> group_checksums(const Model& model, const Table& history, const HostMatrix<double>& states,
                                          int version);

}  // namespace tamarack::internal
