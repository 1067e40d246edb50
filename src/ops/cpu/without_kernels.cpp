// Stands in for this folder in a build without Highway, which is of use only with a GPU.
#include "ops/cpu/cpu_ops.h"
#include "ops/reference.h"

namespace myna {

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& /*options*/) { return make_reference_backend(); }

std::vector<std::string> cpu_targets() { return {"reference"}; }

}  // namespace myna
