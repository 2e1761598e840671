cmake_minimum_required(VERSION 3.22)
project(mlt VERSION 0.1.0 LANGUAGES C ASM)

option(MLT_TESTS "Build the unit tests, and everything under ASan and UBSan" OFF)
option(MLT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE MLT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
                    $<$<BOOL:${MLT_WERROR}>:-Werror>)
include_directories(src)

if(MLT_TESTS)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-fstack-protector-strong -D_FORTIFY_SOURCE=2)
  add_executable(mlt-launcher src/launcher/launcher.c)
  target_link_options(mlt-launcher PRIVATE -static)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  glib-2.0>=2.74 jansson>=2.14 yaml-0.1 libevent libevent_openssl libcurl>=7.87 openssl>=3 expat libzstd libxxhash libisal)

include(cmake/embed.cmake)
file(GLOB_RECURSE embedded RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     deploy/*.yaml deploy/*.tf runtimes/*.yaml runtimes/*.py src/agent/hook/*.py)
embed_files(${PROJECT_BINARY_DIR}/embedded.S ${embedded})

# Each layer links only to those before it, and scripts/check-layers holds the includes to the same order.
set(below PkgConfig::LIBRARIES m)
foreach(layer base net spec store checkpoint kube gang agent operator setup cluster import ui cli)
  file(GLOB sources CONFIGURE_DEPENDS src/${layer}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  if(NOT sources)
    continue()
  endif()
  add_library(${layer} STATIC ${sources})
  target_link_libraries(${layer} PUBLIC ${below})
  set(below ${layer})
endforeach()
target_sources(base PRIVATE ${PROJECT_BINARY_DIR}/embedded.S)

add_executable(mlt src/cli/main.c)
target_link_libraries(mlt cli)

add_custom_target(bench-programs)
file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
foreach(source ${benchmarks})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(bench-${name} cli)
  add_dependencies(bench-programs bench-${name})
endforeach()

if(MLT_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB tests CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${tests})
    get_filename_component(test ${source} NAME_WE)
    add_executable(${test} ${source})
    target_link_libraries(${test} cli PkgConfig::CMOCKA)
    add_test(NAME ${test} COMMAND ${test})
  endforeach()
endif()
