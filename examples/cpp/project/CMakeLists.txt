cmake_minimum_required(VERSION 3.16)
project(calendar CXX)

add_library(calendar src/calendar.cpp)
target_include_directories(calendar PUBLIC include)

enable_testing()
add_executable(test_calendar tests/test_calendar.cpp)
target_link_libraries(test_calendar PRIVATE calendar)
add_test(NAME calendar COMMAND test_calendar)
