{-# LANGUAGE MagicHash, UnboxedTuples #-}
-- Allocates in several ways, each in a thread of its own, and prints what the runtime counted for each.
module Main (main, records, suspensions, pinned, large, boxed, foreigner, appended) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import GHC.Exts
import GHC.IO (IO (..))
import System.Mem

data Record = Record !Int !Int !Int !Int

data Ticket = Ticket !Int !Int !Int

data Bytes = Bytes (MutableByteArray# RealWorld)

foreign import ccall safe "sched_yield" leaveHaskell :: IO Int

times :: Int -> (Int -> IO ()) -> IO ()
times count step = go 0
  where go i = when (i < count) (step i >> go (i + 1))
{-# INLINE times #-}

-- The numbers pass through the addresses of the program's code, and so can look like headers.
records :: IORef Record -> IO ()
records cell = times 8000000 $ \i -> writeIORef cell $! Record i i i i
{-# NOINLINE records #-}

suspensions :: IORef Int -> IO ()
suspensions cell = times 8000000 $ \i -> writeIORef cell (123456789 `mod` i)
{-# NOINLINE suspensions #-}

pinned :: IORef (Maybe Bytes) -> IO ()
pinned cell = times 1500000 $ \_ -> IO (\s -> case newPinnedByteArray# 200# s of (# t, a #) -> (# t, Bytes a #)) >>= writeIORef cell . Just
{-# NOINLINE pinned #-}

large :: IO ()
large = times 4000 $ \_ -> IO (\s -> case newByteArray# 50000# s of (# t, _ #) -> (# t, () #))
{-# NOINLINE large #-}

boxed :: IO ()
boxed = times 400000 $ \_ -> IO (\s -> case newArray# 60# () s of (# t, _ #) -> (# t, () #))
{-# NOINLINE boxed #-}

-- Each safe call lets another thread of the operating system take the capability.
foreigner :: IORef Ticket -> IO ()
foreigner cell = times 200 $ \_ -> leaveHaskell >> times 30000 (\i -> writeIORef cell $! Ticket i i i)
{-# NOINLINE foreigner #-}

appended :: IORef [Int] -> IO ()
appended cell = times 3000 $ \i -> readIORef cell >>= \xs -> evaluate (sum (append xs [i])) >> return ()
{-# NOINLINE appended #-}

-- Keeps the library's function from being fused away.
append :: [Int] -> [Int] -> [Int]
append = (++)
{-# NOINLINE append #-}

counted :: (String, IO ()) -> IO (IO ())
counted (name, work) = do
  result <- newEmptyMVar
  _ <- forkIO $ do
    setAllocationCounter 0
    work
    getAllocationCounter >>= putMVar result
  return (takeMVar result >>= \left -> putStrLn (name ++ " " ++ show (negate left)))

main :: IO ()
main = mapM counted works >>= sequence_
  where
    works =
      [ ("records", newIORef (Record 0 0 0 0) >>= records)
      , ("suspensions", newIORef 0 >>= suspensions)
      , ("pinned", newIORef Nothing >>= pinned)
      , ("large", large)
      , ("boxed", boxed)
      , ("foreigner", newIORef (Ticket 0 0 0) >>= foreigner)
      , ("appended", newIORef [1 .. 1000] >>= appended)
      ]
