// All of the core library.
#pragma once

#include "stridepack/constructors.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/copy.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/error.hpp"
#include "stridepack/explain.hpp"
#include "stridepack/instruction_set.hpp"
#include "stridepack/integers.hpp"
#include "stridepack/memory.hpp"
#include "stridepack/native.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/options.hpp"
#include "stridepack/signature.hpp"
