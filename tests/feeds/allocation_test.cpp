// Counts every allocation in this program.
#include <gtest/gtest.h>

#include <cstdlib>

#include "feeds/events.hpp"
#include "feeds/samples.hpp"

namespace {
std::size_t allocations = 0;
}

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t) noexcept { std::free(memory); }

namespace ackline::testing {
namespace {

TEST(SynthesisMemory, NothingIsAllocatedOnceItsBuffersFitTheTraffic) {
  std::vector<std::string> traffic{reference::small_envelope(), reference::sweep_envelope()};
  for (Random random(1); traffic.size() < 50;) {
    traffic.push_back(random_envelope(random, traffic.size() % 2 == 0));
  }
  ep3::Synthesizer synthesizer(stand_in());
  const auto allocations_in_a_pass = [&] {
    const std::size_t before = allocations;
    for (const std::string& envelope : traffic) synthesizer.synthesize(envelope, 0);
    return allocations - before;
  };
  EXPECT_GT(allocations_in_a_pass(), 0U);
  allocations_in_a_pass();  // The two orders at hand may have changed places.
  EXPECT_EQ(allocations_in_a_pass(), 0U);
}

TEST(SynthesisMemory, NorIsAnythingAllocatedByAConversion) {
  const std::string envelope = reference::small_envelope();
  ep3::Synthesizer synthesizer(retyped_native());
  for (int turn = 0; turn < 2; ++turn) synthesizer.synthesize(envelope, 0);
  const std::size_t before = allocations;
  synthesizer.synthesize(envelope, 0);
  EXPECT_EQ(allocations, before);
  EXPECT_FALSE(synthesizer.executions().empty());
}

}  // namespace
}  // namespace ackline::testing
