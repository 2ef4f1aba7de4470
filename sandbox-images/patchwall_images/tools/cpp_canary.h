// A test that must fail. It gets its name when the program starts, so a new name needs no new build.
#include <cstdlib>

namespace {

#if defined(INSTANTIATE_TEST_SUITE_P)  // GoogleTest 1.10 and later
struct Canary : testing::Test {
    void TestBody() override { EXPECT_EQ(1, 2); }
};
void add_canary(const char* name) {
    testing::RegisterTest(name, name, nullptr, nullptr, "", 1, []() -> testing::Test* { return new Canary; });
}
#elif defined(REGISTER_TEST_CASE)
void canary() { CHECK(1 == 2); }
void add_canary(const char* name) { REGISTER_TEST_CASE(canary, name); }
#else
void add_canary(const char*) {}
#endif

struct Registration {
    Registration() {
        if (const char* name = std::getenv("PATCHWALL_CANARY")) add_canary(name);
    }
} registration;

}  // namespace
