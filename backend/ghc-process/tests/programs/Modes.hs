-- Does the one thing that its argument names.
module Main (main, descend, churn, squares, consume) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import System.Environment
import System.Exit
import System.IO
import System.Posix.Process
import System.Posix.Signals

descend :: Int -> Integer
descend 0 = 0
descend n = toInteger n + descend (n - 1)
{-# NOINLINE descend #-}

churn :: IO ()
churn = do
  cell <- newIORef Nothing
  forM_ [1 .. 3000000 :: Int] (writeIORef cell . Just)
{-# NOINLINE churn #-}

-- The loop is the library's, fused in here, and it runs only when `consume` asks for more.
squares :: Int -> [Int]
squares n = [i * i | i <- [1 .. n]]
{-# NOINLINE squares #-}

consume :: [Int] -> Int
consume = length
{-# NOINLINE consume #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [mode] <- getArgs
  case mode of
    "nothing" -> return ()
    "deep" -> print (descend 2000000)
    "lazy" -> print (consume (squares 3000000))
    "grow" -> print (Map.size (foldr (\i -> Map.insert i i) Map.empty [1 .. 1000000 :: Int]))
    "fail" -> churn >> putStrLn "failing" >> exitWith (ExitFailure 3)
    "terminate" -> churn >> raiseSignal sigTERM
    "wait" -> (churn >> putStrLn "ready" >> forever (threadDelay 10000)) `onException` putStrLn "interrupted"
    "signals" -> forM_ [sigURG, sigTRAP, sigUSR1, 40] $ \signal -> do
      caught <- newEmptyMVar
      _ <- installHandler signal (Catch (putMVar caught ())) Nothing
      churn >> raiseSignal signal >> takeMVar caught >> churn
      tryTakeMVar caught >>= print
    "stop" -> churn >> putStrLn "stopping" >> raiseSignal sigSTOP >> churn >> putStrLn "continued"
    "fork" -> do
      child <- forkProcess (churn >> putStrLn "child")
      getProcessStatus True False child >>= print
    "exec" -> churn >> executeFile "sh" True ["-c", "grep TracerPid /proc/$$/status; exit 5"] Nothing
    _ -> exitFailure
