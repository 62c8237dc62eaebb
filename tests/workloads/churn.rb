# Makes, runs and drops classes, whose addresses are reused and moved: churn.rb SECONDS
# A round's number is in all its names, and also picks its lines and its leaf.
def even_leaf = 3000.times { |i| i * i }
def odd_leaf = 3000.times { |i| i + i }

def round(number)
  Object.class_eval(<<~RUBY, "file#{number}.rb", number % 7 + 1)
    class Class#{number}
      def outer#{number} = inner#{number} + 1
      def inner#{number} = #{number.even? ? "even" : "odd"}_leaf + 1
    end
  RUBY
  Object.const_get("Class#{number}").new.send("outer#{number}")
  Object.send(:remove_const, "Class#{number}")
end

puts "started"
$stdout.flush
finish = Time.now + ARGV[0].to_f
number = 100_000
while Time.now < finish
  round(number += 1)
  GC.start if number % 53 == 0
  GC.compact if number % 499 == 0
end
